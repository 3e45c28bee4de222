workflow FORECAST {
    take:
    plan
    geometries
    tiled
    problems
    imported
    options

    main:
    plan
        .concat(geometries.toList(), tiled.toList(), imported.flatten().toList(), problems)
        .toList()
        .filter { _all -> Problems.none() }
        .map { found, kinds, grids, files, too_many ->
            Problems.stopOn(too_many.collect { text -> text.replace('slides/status.tsv', 'check/status.tsv') })
            Forecast.text(found, kinds, grids, files, options)
        }
        .view()
}
