include { CUT_TOP_TILES } from '../modules/cut_top_tiles'
include { DESCRIBE_CHARTS } from '../modules/describe_charts'

// GECKO's findings, taken back to the slides and to the atlases.
workflow EXPLANATIONS {
    take:
    findings
    geometry
    tiled // [batch, geometry, tiling, manifest, files]
    atlases // [encoder, folder]

    main:
    CUT_TOP_TILES(
        tiled
            .combine(geometry)
            .filter { _batch, own, _tiling, _manifest, _files, wanted -> own == wanted }
            .combine(findings)
            .map { batch, _own, tiling, manifest, files, _wanted, folder -> [batch, tiling, manifest, files, folder.resolve('top_tiles.parquet')] },
        Bundle.of(workflow, 'cut_top_tiles.py'),
    )
    DESCRIBE_CHARTS(atlases.combine(findings.map { folder -> folder.resolve('slide_concepts.parquet') }), Bundle.of(workflow, 'describe_charts.py'))
    pictures = CUT_TOP_TILES.out.strips.map { strips -> [strips].flatten()[0].parent }.mix(DESCRIBE_CHARTS.out.concepts)

    emit:
    pictures // folders of top tiles, and each atlas's table of concepts
}
