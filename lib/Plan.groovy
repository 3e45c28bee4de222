import java.nio.file.Files
import java.nio.file.Path

/**
 * The checked inputs, joined to the files that they name. A task sees only what is staged for it, so paths
 * are resolved and checked here.
 */
class Plan {

    private static final CONTROLS = ['intercept', 'site', 'technical', 'composition', 'cells', 'clinical']

    /** The tables to check, by the names of their parameters. A simulated cohort's folder stands in for the user's. */
    static Map<String, Path> tables(workflow, Map options, Path simulated) {
        def texts = options.subMap('input', 'expression', 'clinical', 'programmes', 'covariates', 'covariate_families', 'fold_file', 'gene_map')
        if (options.atlas)
            texts += options.subMap('signatures', 'external_expression') + [gene_sets: options.gene_set_collection ? null : options.gene_sets]
        texts.models = options.apply_models ? "${options.apply}/benchmark/models.parquet".toString() : null
        if (options.gecko)
            texts.concepts = options.concepts in Gecko.SHIPPED ? workflow.projectDir.resolve("assets/concepts/${options.concepts}.tsv").toString() : options.concepts
        def files = texts.findAll { it.value }.collectEntries { name, text -> [name, Locations.resolve(text, workflow.launchDir)] }
        ['input', 'expression'].findAll { files[it] }.each { files[it] = Listing.orTable(it, options[it], workflow) }
        if (simulated) {
            [input: 'samplesheet.csv', expression: 'expression.csv', clinical: 'clinical.csv', programmes: 'programmes.gmt']
                .each { name, file -> files[name] = simulated.resolve(file) }
            if (options.atlas && !options.gene_sets)
                files.gene_sets = simulated.resolve('pathways.gmt')
            if (options.gecko && !options.concepts && !options.apply)
                files.concepts = simulated.resolve('concepts.csv')
        }
        if (options.gecko && options.apply)
            files.checkpoint = FinishedRun.checkpoints(options, workflow.launchDir).gecko
        def programmes = files.remove('programmes') ?: workflow.projectDir.resolve('assets/programmes_breast.gmt')
        options.benchmark && files.expression ? files + [programmes: programmes] : files
    }

    /** A map of slides and imports (their batch entries), encoders, warnings and the checks' other findings. */
    static Map read(Path json, Map<String, Path> tables, Map options, Path launchDir) {
        Map plan = Staging.read(json)
        def samplesheet = tables.input
        def source = samplesheet?.name == Listing.FILE ? '--input' : samplesheet?.name
        def missing = []
        def folder = options.slide_dir ? Locations.resolve(options.slide_dir, launchDir) : samplesheet?.parent
        def entries = { String column ->
            plan.rows.findAll { it[column] }.collect { entry(it, column, folder, it.line ? "${samplesheet.name}, line ${it.line}" : '--input', missing) }.sort { it.slide_id }
        }
        def (slides, imports) = [entries('slide'), entries('features')]
        def problems = plan.problems + missing.take(20)
        if (missing.size() > 20)
            problems << "${source}: and ${missing.size() - 20} more files that cannot be used."

        def encoders = slides ? plan.encoders : []
        def imported = imports*.encoder.findAll().unique().sort()
        def gecko = plan.gecko ? plan.gecko + [images: images(plan.gecko.concepts, tables.concepts, problems)] : null
        (encoders + (gecko?.models ?: [])).each { encoder ->
            def problem = encoder.local ? Locations.problemWith(Locations.resolve(encoder.local, launchDir)) : null
            if (problem)
                problems << "--encoders: '${encoder.local}' ${problem}"
            if (encoder in encoders && imported.any { it.equalsIgnoreCase(encoder.name) })
                problems << "${samplesheet.name}: '${encoder.name}' names both imported features and one of --encoders, " +
                    'and the two cannot be mixed. Give the imported ones another name.'
        }
        (encoders*.name + imported).findAll { it in CONTROLS }.each {
            problems << "'${it}' is the name of a control, so an encoder cannot have it. Give the encoder another name."
        }
        def patientOf = plan.rows.collectEntries { [it.slide_id, it.patient_id] }
        def patients = patientOf.values().toSet().size()
        if ('atlas' in Analyses.asked(options) && !problems && patients < 4 * options.atlas_min_chart)
            problems << "--analyses atlas: ${source} has ${patients} patients, and an atlas needs four charts of " +
                "${options.atlas_min_chart}. Add patients, lower --atlas_min_chart, or leave this analysis out."
        Problems.stopOn(problems)

        def warnings = plan.warnings + sharedFiles(slides + imports)
        warnings += permutationWarning(plan.targets.size() * (encoders.size() + imported.size()), options.permutations)
        plan.subMap('inputs', 'expression_scale') +
            [slides: slides, imports: imports, encoders: encoders, imported: imported, patient_of: patientOf, gecko: gecko, warnings: warnings*.toString()]
    }

    /**
     * [name, manifest, files] for each batch. A slide's batch depends only on its id, so adding or removing
     * one slide leaves the other batches as they were.
     */
    static List batches(List<Map> entries, int count, Path workDir) {
        entries.groupBy { Math.floorMod(it.slide_id.md5().hashCode(), count) }.sort().collect { number, members ->
            ["batch ${number + 1}".toString()] + staged(members, workDir)
        }
    }

    /** Importing is quick, so its batches are larger. */
    static int importBatches(Map options) {
        (options.slide_batches + 3).intdiv(4)
    }

    /** [manifest, files] for a task that reads these entries. */
    static List staged(List<Map> entries, Path workDir) {
        [Staging.json(workDir, 'batch.json', entries.collect { it.findAll { key, _ -> key != 'staged' } }), entries.collectMany { it.staged }]
    }

    /** The distinct example images, in order. Their paths are relative to the concept file. */
    private static List<Path> images(List<Map> concepts, Path file, List problems) {
        concepts.findAll { it.image }.unique(false) { it.image }.collect { row ->
            def path = Locations.resolve(row.image, file.parent)
            def problem = Locations.problemWithFile(path)
            if (problem)
                problems << "${row.place}: image '${row.image}' ${problem}"
            path
        }
    }

    private static Map entry(Map row, String column, Path folder, String place, List problems) {
        def locate = { String key ->
            def path = Locations.resolve(row[key], folder)
            // A manifest's files may have been moved out of the GDC's folders.
            if (row.size && !Files.exists(path) && Files.exists(folder.resolve(path.name)))
                path = folder.resolve(path.name)
            def problem = key == 'slide' ? Locations.problemWith(path) : Locations.problemWithFile(path)
            def parts = problem ? [] : key == 'slide' ? parts(path) : [path]
            problem = problem ?: (parts ? parts.findResult { Locations.problemWith(it) } : 'is an empty folder. Correct the path.')
            if (!problem && row.size && Files.size(path) != row.size)
                problem = "has ${Files.size(path)} bytes, and the manifest says ${row.size}. Download it again."
            if (problem)
                problems << "${place}: ${key} '${row[key]}' ${problem}"
            [path, parts]
        }
        def (path, files) = locate(column)
        def mask = column == 'slide' && row.mask ? locate('mask')[0] : null
        row.subMap('slide_id', 'mpp', 'simulated') + [
            encoder: column == 'features' ? row.encoder : null,
            name: path.name,
            files: files.collect { it == path ? path.name : "${it.parent == path.parent ? '' : it.parent.name + '/'}${it.name}".toString() },
            // Nextflow hashes a list of files in any order, and so would not notice two slides changing places.
            source: path.toUriString(),
            mask: mask?.toUriString(),
            staged: files + (mask ? [mask] : []),
        ]
    }

    /** Every file that a slide is made of. */
    private static List<Path> parts(Path slide) {
        def filesIn = { Path folder -> Files.isDirectory(folder) ? folder.listFiles().findAll { Files.isRegularFile(it) }.sort() : [] }
        if (Files.isDirectory(slide))
            return filesIn(slide)
        switch (slide.extension.toLowerCase()) {
            case 'mrxs': return [slide] + filesIn(slide.resolveSibling(slide.baseName))
            case 'dcm': return filesIn(slide.parent).findAll { it.extension.equalsIgnoreCase('dcm') }
            case ['vms', 'vmu']: return filesIn(slide.parent).findAll { it.name.startsWith(slide.baseName) }
            default: return [slide]
        }
    }

    private static List sharedFiles(List<Map> entries) {
        def shared = entries.groupBy { [it.source, it.mask] }.values().collect { it*.slide_id.unique() }.findAll { it.size() > 1 }
        shared ? ["${shared.size()} files are each given for several slides, such as ${shared[0].take(2).join(' and ')}. " +
            'If those belong to different patients, scores will be too high.'] : []
    }

    private static List permutationWarning(int cells, int permutations) {
        def needed = 20 * cells - 1
        permutations < needed ? ["With ${permutations} permutations none of the ${cells} scores can reach 0.05 after " +
            "Holm's correction. Set --permutations to ${needed} or more."] : []
    }
}
