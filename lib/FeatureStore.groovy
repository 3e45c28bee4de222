import groovy.json.JsonOutput
import java.nio.file.Files
import java.nio.file.Path
import nextflow.file.FileHelper

/**
 * Which features exist already. Nextflow's cache knows only whole tasks, and only while the work folder lasts.
 *
 * The features of one slide from one encoder have a key: a digest of the slide's bytes and grid, of the encoder's
 * weights and settings, and of the encoding code. Each file carries its own key, and `encoded/` in the work folder
 * lists the keys of finished tasks. A job is one batch at one geometry.
 */
class FeatureStore {

    private static final DESCRIPTIVE = ['licence', 'gated', 'pretrained_on_tcga', 'width', 'paper']
    private static final LOST = 'Its encoding task failed. .nextflow.log says why.'

    private final Path work
    private final Path published
    private final List<Path> sources
    private final Map options
    private final String code
    private final Map<String, Map> known = [:].asSynchronized()
    private final Set<String> fresh = ([] as Set).asSynchronized()

    FeatureStore(workflow, Map options) {
        this.options = options
        work = workflow.workDir
        code = Bundle.digest(workflow, 'encode_slides.py')
        published = Locations.resolve(options.outdir, workflow.launchDir).resolve('features')
        def other = options.reuse && options.reuse != 'none' ? [Locations.resolve(options.reuse, workflow.launchDir).resolve('features')] : []
        sources = options.reuse == 'none' ? [] : [published] + other
        def ledger = work.resolve('encoded')
        if (options.reuse == 'none' || !Files.exists(ledger))
            return
        ledger.listFiles().findAll { it.name.endsWith('.json') }.sort { Files.getLastModifiedTime(it) }.each { file ->
            // A slide that failed is tried again in every new run, as a task would be.
            known.putAll(Staging.read(file).findAll { _, entry -> entry.file ? isIntact(entry) : workflow.resume })
        }
    }

    /** `members` are the [record, weights] of the geometry's encoders. Slides that have no grid take no part. */
    Map job(String batch, String geometry, Path tiling, List<Map> slides, List members) {
        Map grids = Staging.read(tiling.resolve('grids.json'))
        def recipes = members.collectEntries { record, _ ->
            [record.name, JsonOutput.toJson([new TreeMap(record.findAll { !(it.key in DESCRIPTIVE) }), options.precision, options.apply_icc, code])]
        }
        def keyed = slides.findAll { grids[it.slide_id] }.collect { slide ->
            slide + [keys: recipes.collectEntries { name, recipe -> [name, (grids[slide.slide_id].digest + recipe).sha256()] }]
        }
        [batch: batch, geometry: geometry, tiling: tiling, members: members, slides: keyed]
    }

    /** The inputs of the task that checks the published files which this job could use, or null if there are none. */
    List offer(Map job) {
        def offers = items(job).findAll { !isDone(it.key) }.collectMany { item ->
            sources.collect { it.resolve(item.name) }.findAll { Files.exists(it) && isStageable(it) }.collect { [item.key, it] }
        }
        def named = offers.collect { key, file -> [key: key, source: file.toUriString()] }
        offers ? [job.batch, job.geometry, job.tiling, Staging.json(work, 'offers.json', named), offers.collect { it[1] }] : null
    }

    /** The inputs of one encoding task for each set of encoders that some of the job's slides lack. */
    List pending(Map job) {
        def lacking = job.slides.collect { slide -> slide + [keys: slide.keys.findAll { !isDone(it.value) }] }.findAll { it.keys }
        lacking.groupBy { it.keys.keySet() }.collect { names, slides ->
            def members = job.members.findAll { it[0].name in names }
            slides.each { fresh.addAll(it.keys.values()) }
            [job.batch, job.geometry, job.tiling] + Plan.staged(slides, work) + [Staging.json(work, 'encoders.json', members.collect { it[0] }), members.collect { it[1] }]
        }
    }

    /** Takes in a finished task, from its rows of the steps table by key, and publishes its features. */
    Path record(Path steps) {
        Map<String, Map> entries = Staging.read(steps).collectEntries { key, row ->
            def file = row.status == 'ok' ? steps.resolveSibling("features/${row.encoder}/${row.slide_id}.parquet") : null
            [key, [row: row, limit: options.max_dropped_tiles] + (file ? [file: work.relativize(file).toString(), size: Files.size(file)] : [:])]
        }
        def content = JsonOutput.toJson(entries)
        Staging.whole(work.resolve("encoded/${content.sha256().take(32)}.json")) { Files.write(it, content.getBytes('UTF-8')) }
        known.putAll(entries)
        entries.values().each { publish(it) }
        steps
    }

    /** Once nothing is pending: the job's `geometry`, its `steps`, its feature `files`, and [encoder, new] for each. */
    Map results(Map job) {
        def (done, lost) = items(job).split { isDone(it.key) }
        def made = done*.key.findAll { known[it].file }
        // Only if the user's config lets a task fail and the run go on.
        def rows = done.collect { known[it.key].row } + lost.collect { [slide_id: it.slide_id, step: 'encode', status: 'failed', reason: LOST] }
        made.each { publish(known[it]) }
        [
            geometry: job.geometry,
            steps: Staging.json(work, 'steps.json', rows.collect { new TreeMap(it) } as LinkedHashSet),
            files: made.collect { work.resolve(known[it].file as String) },
            origins: made.collect { [known[it].row.encoder, it in fresh] },
        ]
    }

    static List<String> summary(List<Map> results) {
        results.collectMany { it.origins }.groupBy { it[0] }.sort().collect { encoder, origins ->
            "Features of ${encoder}: ${origins.count { it[1] }} encoded, ${origins.count { !it[1] }} reused".toString()
        }
    }

    private static List<Map> items(Map job) {
        job.slides.collectMany { slide -> slide.keys.collect { encoder, key -> [key: key, slide_id: slide.slide_id, name: "${encoder}/${slide.slide_id}.parquet".toString()] } }
    }

    private boolean isIntact(Map entry) {
        def file = work.resolve(entry.file as String)
        Files.exists(file) && Files.size(file) == entry.size
    }

    private static boolean isStageable(Path file) {
        def problem = Locations.problemWithFile(file)
        if (problem)
            nextflow.Nextflow.log.warn1("Published features are not reused: their folder ${problem}")
        !problem
    }

    /** The limit on corrupt tiles is no part of the key, so that raising it encodes only the slides that it failed. */
    private boolean isDone(String key) {
        def entry = known[key]
        if (!entry?.file)
            return entry && entry.limit == options.max_dropped_tiles
        (entry.row.n_dropped as double) / (entry.row.n_dropped + entry.row.n_tiles) <= options.max_dropped_tiles
    }

    /** Unlike publishDir, this leaves no part of a file when the disk fills, and does not copy a file again. */
    private void publish(Map entry) {
        if (!entry.file)
            return
        def (source, target) = [work.resolve(entry.file as String), published.resolve("${entry.row.encoder}/${entry.row.slide_id}.parquet")]
        def local = Locations.isLocal(source) && Locations.isLocal(target)
        def mode = local ? options.publish_dir_mode : 'copy'
        def stamp = { Path file -> [Files.size(file), Files.getLastModifiedTime(file).toMillis()] }
        if (local && Files.exists(target) && stamp(target) == stamp(source) && Files.isSymbolicLink(target) == (mode == 'symlink'))
            return
        Staging.whole(target) { Path partial ->
            if (mode != 'copy')
                return mode == 'link' ? Files.createLink(partial, source) : Files.createSymbolicLink(partial, source)
            FileHelper.copyPath(source, partial)
            if (local)
                Files.setLastModifiedTime(partial, Files.getLastModifiedTime(source))
        }
    }
}
