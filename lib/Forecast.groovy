import java.nio.file.Files
import java.nio.file.Path
import nextflow.util.MemoryUnit

/** What --check_only prints. */
class Forecast {

    private static final USUAL = [tile_px: 224, width: 1024]
    /** Bytes: a tile's position, and a slide's thumbnail, overlay and metadata. */
    private static final PER_TILE = 16, PER_SLIDE = 300_000

    static Map assumed(Map encoder, Map options) {
        encoder + USUAL.findAll { !encoder[it.key] } + [tile_mpp: options.tile_mpp ?: encoder.tile_mpp, assumed: !encoder.width]
    }

    /** `geometries` are [name, geometry, members], and `tiled` [batch, geometry, tiling, …]. */
    static String text(Map plan, List geometries, List tiled, List<Path> imported, Map options) {
        def grids = tiled.groupBy { it[1] }.collectEntries { name, rows -> [name, rows.collectMany { Staging.read(it[2].resolve('grids.json')).values()*.tiles }] }
        def records = geometries.collectMany { name, _, members -> members.collect { it[0] + [tiles: grids[name] ?: []] } }.sort { it.name }
        def bytes = { Map record -> (record.tiles.sum(0L) as long) * (4L * record.width + PER_TILE) }
        def lines = records.collect { record ->
            "${record.name}: ${record.tiles.size()} of ${plan.slides.size()} slides usable, ${String.format(Locale.ROOT, '%,d', record.tiles.sum(0L))} tiles, " +
                "${new MemoryUnit(bytes(record))} of features" + (record.assumed ? ", if it takes ${record.tile_px} px and gives ${record.width} values" : '')
        }
        def sizes = imported.groupBy { it.parent.name }.collectEntries { name, files -> [name, files.collect { Files.size(it) }] }
        lines += plan.imported.collect { name ->
            "${name}: ${sizes[name]?.size() ?: 0} of ${plan.imports.count { it.encoder == name }} feature files usable, ${new MemoryUnit(sizes[name]?.sum() ?: 0L)}"
        }
        long total = records.sum(0L, bytes) + sizes.values().flatten().sum(0L) + PER_SLIDE * plan.slides.size()
        lines += [
            "Analyses: ${Analyses.NAMES.findAll { options[it] }.join(', ') ?: 'none'}",
            "Disk: about ${new MemoryUnit(total)} in the work folder and as much in --outdir, besides weights and result tables",
            "Tasks: about ${tasks(plan, records*.name, tiled, options)}, or fewer where features can be reused",
        ]
        "The inputs are sound. ${options.outdir}/check/status.tsv has a row for each slide.\n\n${lines.collect { "  ${it}" }.join('\n')}\n"
    }

    private static int tasks(Map plan, List<String> encoders, List tiled, Map options) {
        def (own, varied) = (encoders + plan.imported).split { !Variants.isMagnification(it) }*.size()
        def (batches, pooled) = [tiled.collect { it[0] }.toSet().size(), own * options.pooling.size() + varied]
        def methods = Gecko.methods(options)
        def kept = methods.intersect(Gecko.KEPT).size()
        [
            5 + plan.encoders.size() + 2 * tiled.size() + Math.min(plan.imports.size(), Plan.importBatches(options)) + pooled + own + varied,
            options.benchmark || options.atlas ? batches : 0,
            options.benchmark ? pooled + 2 : 0,
            options.atlas ? own + plan.encoders.size() : 0,
            options.gecko ? 4 + batches + kept + (options.label ? options.folds * (methods.size() + 1) : 0) : 0,
            options.gecko && options.benchmark ? 1 + kept * (options.folds + 1) : 0,
        ].sum()
    }
}
