import java.nio.file.Path

/** What the chosen profiles need of the parameters and of the folders that Nextflow writes into shell scripts. */
class Platform {

    private static final NEEDED = [
        singularity: ['container'],
        apptainer: ['container'],
        awsbatch: ['container', 'queue', 'region'],
        googlebatch: ['container', 'google_project', 'region'],
    ]
    private static final BUCKETS = [awsbatch: 's3', googlebatch: 'gs']

    /** Whether every task runs on this machine. */
    static boolean isOneMachine() {
        def configured = nextflow.Global.session.config
        def named = [configured.executor instanceof Map ? configured.executor.name : configured.executor, System.getenv('NXF_EXECUTOR')]
        (named + ([configured.process] + configured.process.values()).findAll { it instanceof Map }*.executor).every { !it || it == 'local' }
    }

    static List problems(workflow, Map options) {
        def profiles = workflow.profile.tokenize(',')
        def configured = nextflow.Global.session.config
        // A config file may give the same setting in Nextflow's own words.
        def elsewhere = [
            container: configured.process?.container,
            queue: configured.process?.queue,
            region: configured.aws?.region ?: configured.google?.location,
            google_project: configured.google?.project,
        ]
        def problems = NEEDED.subMap(profiles).collectMany { profile, names ->
            names.findAll { !options[it] && !elsewhere[it] }.collect {
                "--${it}: -profile ${profile} needs it. " + (it == 'container' ? 'No image is published: containers/build.sh builds yours.' : '--help_all describes it.')
            }
        }
        BUCKETS.subMap(profiles).findAll { _, scheme -> Locations.isLocal(workflow.workDir) }.each { profile, scheme ->
            problems << "-work-dir: -profile ${profile} needs it in a bucket. Give -work-dir ${scheme}://bucket/folder; -bucket-dir does not serve."
        }
        BUCKETS.subMap(profiles).each { profile, scheme ->
            ['outdir', 'reuse'].findAll { options[it] && options[it] != 'none' && !options[it].startsWith("${scheme}://") }.each {
                problems << "--${it}: with -profile ${profile} the tasks must reach it. Give a folder in a bucket, such as ${scheme}://bucket/results."
            }
        }
        if (options.container?.toString()?.endsWith('.sif') && !Locations.resolve(options.container, workflow.launchDir).exists() && !options.container.contains('://'))
            problems << "--container: '${options.container}' does not exist. Correct the path, or build it with containers/build.sh."

        Map<String, Path> folders = ['-work-dir': workflow.workDir, "the pipeline's folder": workflow.projectDir]
        ['model_dir', 'reuse'].findAll { options[it] && options[it] != 'none' }.each { folders["--${it}"] = Locations.resolve(options[it].toString(), workflow.launchDir) }
        if (workflow.containerEngine)
            folders['--outdir'] = Locations.resolve(options.outdir, workflow.launchDir)
        folders.each { name, folder ->
            def problem = name == '--reuse' ? Locations.problemWith(folder) : Locations.unsafe(folder)
            if (problem)
                problems << "${name}: '${folder.toUriString()}' ${problem}"
        }
        problems
    }
}
