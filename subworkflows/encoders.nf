include { FETCH_WEIGHTS } from '../modules/fetch_weights'
include { RESOLVE_ENCODER } from '../modules/resolve_encoder'

// Weights are fetched once, and every encoder is ready before the first slide is tiled.
workflow ENCODERS {
    take:
    plan
    options

    main:
    def store = options.model_dir ? Locations.resolve(options.model_dir, workflow.launchDir) : workflow.workDir.resolve('models')
    def records = plan.flatMap { found -> found.encoders + (found.gecko?.models ?: []) }
    records.subscribe { encoder -> log.info("Encoder ${encoder.name}. Licence: ${encoder.licence}") }
    // A check downloads nothing, and makes do with what is known of each encoder beforehand.
    def assumed = records.filter { _encoder -> options.check_only }.map { encoder -> [Forecast.assumed(encoder, options), []] }
    def needed = records.filter { _encoder -> !options.check_only }
    def files = needed.map { encoder -> [encoder.name, Staging.json(workflow.workDir, 'encoder.json', [encoder])] }
    def located = needed.map { encoder ->
        [encoder.name, encoder.local ? Locations.resolve(encoder.local, workflow.launchDir) : store.resolve(encoder.name)]
    }
    def places = located.branch { _name, path ->
        present: path.exists()
        absent: true
    }

    FETCH_WEIGHTS(places.absent.map { name, _path -> [name] }.join(files), store.toUriString(), Bundle.of(workflow, 'fetch_weights.py'))
    def weights = places.present.mix(FETCH_WEIGHTS.out.weights)
    RESOLVE_ENCODER(
        files.join(weights).map { name, json, path -> [name, json, path, Staging.fingerprint(path)] },
        options.tile_mpp ?: 0,
        Bundle.of(workflow, 'resolve_encoder.py'),
    )
    models = RESOLVE_ENCODER.out.encoder
        .join(weights)
        .map { _name, json, path -> [Staging.read(json), path] }
        .mix(assumed)
        .toSortedList { a, b -> a[0].name <=> b[0].name }
    encoders = models
        .concat(plan)
        .toList()
        .filter { _all -> Problems.none() }
        .map { all, found ->
            def own = all.findAll { record, _weights -> !(record.name in found.imported) }
            def varied = own.collectMany { record, path -> Variants.withMagnifications(record, path, options) } + Gecko.onSameTiles(found.gecko, own)
            if (options.apply && !options.check_only) {
                FinishedRun.checkEncoders(varied.collect { member -> member[0] }, found.imported, options, workflow.launchDir)
            }
            varied.sort { member -> member[0].name }
        }

    emit:
    encoders // value: [record, weights] for each encoder of slides and each of its variants, by name
    models // value: the same without variants, and with the model that GECKO needs for imported features
}
