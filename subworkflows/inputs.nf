include { SIMULATE } from '../modules/simulate'
include { PLAN_INPUTS } from '../modules/plan_inputs'
include { FETCH_GENE_SETS } from '../modules/fetch_gene_sets'
include { FETCH_COUNTS } from '../modules/fetch_counts'
include { CHECK_INPUTS } from '../modules/check_inputs'
include { PLAN } from '../modules/plan'

// Python says which paths it needs to know about, and the workflow looks. Nothing follows unless all are sound.
workflow INPUTS {
    take:
    request // see Parameters.checked
    folders

    main:
    def options = request.parameters
    def simulated = channel.value('')
    results = channel.empty()
    if (options.simulate_patients) {
        SIMULATE(options.simulate_patients, options.simulate_tiles, Bundle.of(workflow, 'simulate_cohort.py'))
        simulated = SIMULATE.out.samplesheet.map { sheet -> sheet.parent.toUriString() }
        results = SIMULATE.out.results
    }
    PLAN_INPUTS(
        simulated.map { folder -> staged('request.json', request.subMap('values', 'refused', 'problems') + seen(request.surveyed, options) + [project: workflow.projectDir.toUriString(), simulated: folder]) },
        Bundle.of(workflow, 'plan_inputs.py'),
    )
    def chosen = PLAN_INPUTS.out.plan.map { json ->
        def inputs = Staging.read(json)
        Problems.stopOn(inputs.check ? [] : inputs.problems)
        inputs
    }

    FETCH_GENE_SETS(chosen.flatMap { inputs -> [inputs.gene_set_collection].findAll() }, Bundle.of(workflow, 'fetch_gene_sets.py'))
    def fetched = FETCH_GENE_SETS.out.sets.filter { sets -> sets.size() > 0 }.map { sets -> [gene_sets: sets] }.ifEmpty([:])
    def sheets = chosen.filter { inputs -> inputs.gdc_sheet }.map { inputs ->
        def job = [options: inputs.options.fetching, on_disk: listing(inputs.listings.expression, options.outdir)*.name, encoding: inputs.options.tables.encoding]
        [located(inputs.check.paths.expression), staged('job.json', job)]
    }
    FETCH_COUNTS(sheets, folders.staged, Bundle.of(workflow, 'fetch_counts.py'))
    def counts = FETCH_COUNTS.out.found.map { json -> Staging.read(json) }.ifEmpty([files: []])
    def unchecked = chosen.combine(fetched).combine(counts).map { inputs, sets, samples -> toCheck(inputs, sets, samples, options.outdir) }.first()
    CHECK_INPUTS(
        unchecked.map { inputs ->
            // The paths are named, because Nextflow would not notice two files changing places in a list.
            [inputs.tables.values().toList(), inputs.listed, staged('job.json', inputs.job + [paths: inputs.tables.collectEntries { name, path -> [name, path.toUriString()] }])]
        },
        Bundle.of(workflow, 'check_inputs.py'),
    )

    // The `files` that PLAN reads, and the user's that the run has `read`.
    def known = CHECK_INPUTS.out.checked
        .combine(unchecked)
        .combine(PLAN_INPUTS.out.plan)
        .map { json, inputs, chosen_json ->
            def checked = Staging.read(json)
            checked.notes.each { note -> log.info(note) }
            def answers = survey(checked.paths, inputs.tables, options)
            def training = Staging.read(chosen_json).saved.training.values().collect { files -> located(files.first()) }
            [files: [chosen_json, json, staged('survey.json', answers), training], read: inputs.tables.values()*.toUriString() + answers*.seen*.uri]
        }
        .first()
    PLAN(known.map { inputs -> inputs.files + [[]] }, folders.staged, Bundle.of(workflow, 'plan_run.py'))
    plan = PLAN.out.plan
        .combine(known)
        .map { json, inputs ->
            def first = Staging.read(json)
            Problems.stopOn(first.cohort.problems)
            first.cohort.warnings.each { warning -> log.warn(warning) }
            first + inputs + [json: json]
        }
        .first()
    tables = CHECK_INPUTS.out.tables

    emit:
    plan // value: see Plan in pyutils/plan/run.py; and what is `known` above
    tables // value: the folder of checked tables
    results
}

def located(text) {
    Locations.resolve(text, workflow.launchDir)
}

def staged(name, value) {
    Staging.json(workflow.workDir, name, value)
}

// What is at the parameters that may be a file, a folder, a glob or a name.
def seen(surveyed, options) {
    def places = surveyed.collectEntries { name, text -> [name, Locations.describe(located(text), false)] }
    if (!options.apply) {
        return [places: places]
    }
    def files = Locations.list(located(options.apply), '**.{parquet,safetensors,json}', workflow.workDir)
    def records = ['parameters', 'inputs'].collectEntries { name -> [name, files["pipeline_info/${name}.json".toString()]] }.findAll { _name, json -> json }
    def is_outdir = Locations.identity(located(options.apply)) == Locations.identity(located(options.outdir))
    [places: places, finished: [files: files.keySet(), records: records.collectEntries { name, json -> [name, Staging.read(json)] }, is_outdir: is_outdir]]
}

// The work folder and the results may lie below the listed one.
def listing(wanted, outdir) {
    def folder = located(wanted.folder)
    Locations.withoutResults(folder, Locations.list(folder, wanted.glob, workflow.workDir), located(outdir)).findAll { path -> path.name ==~ wanted.names }
}

// The `tables` to stage, in which a list of paths stands for a folder or a glob, and the `listed` files that are read.
def toCheck(inputs, fetched, counts, outdir) {
    Problems.stopOn(counts.problems)
    def listed = inputs.listings.collectEntries { name, wanted -> [name, (listing(wanted, outdir) + (name == 'expression' ? counts.files.collect { uri -> located(uri) } : [])).toSorted { path -> path.toUriString() }] }
    listed.subMap(inputs.check.listed).each { name, paths ->
        Problems.stopOn(paths.findAll { path -> Locations.problemWith(path) }.take(20).collect { path -> "--${name}: '${path.name}' ${Locations.problemWith(path)}" })
    }
    def tables = inputs.check.paths.collectEntries { name, text -> [name, name in listed.keySet() ? staged('files.json', listed[name]*.toUriString()) : located(text)] }
    [tables: tables + fetched, listed: inputs.check.listed.collectMany { name -> listed[name] }, job: inputs.check]
}

def survey(paths, tables, options) {
    def bases = tables.collectEntries { name, table -> [name, table.parent] } + [launch: workflow.launchDir] + (options.slide_dir ? [input: located(options.slide_dir)] : [:])
    paths.collect { asked -> [asked: asked, seen: Locations.describe(Locations.resolve(asked.path, bases[asked.base]))] }
}
