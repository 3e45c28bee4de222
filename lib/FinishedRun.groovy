import java.nio.file.Files
import java.nio.file.Path

/** The results folder that --apply names. A new cohort's features must be made as that run's were. */
class FinishedRun {

    static final RECIPE = ['tile_mpp', 'tissue_mask', 'min_tissue', 'max_tiles', 'apply_icc']
    private static final FILES = ['pipeline_info/parameters.json', 'pipeline_info/inputs.json']

    /** The parameters to take over from it. Whatever stands in the way is added to the problems. */
    static Map inherited(Map options, Collection given, Path launchDir, List problems) {
        def folder = Locations.resolve(options.apply, launchDir)
        def absent = FILES.find { !Files.exists(folder.resolve(it)) }
        def problem = Locations.problemWith(folder) ?: (absent ? "has no ${absent}. Give the --outdir of a finished run." : null)
        if (!problem && !hasModels(options, launchDir) && Analyses.NAMES.every { whyNot(it, options, launchDir) })
            problem = 'has no model or atlas. Give the --outdir of a finished analysis of at least one encoder.'
        if (!problem && folder.normalize() == Locations.resolve(options.outdir, launchDir).normalize())
            problem = 'is also --outdir, and would be overwritten. Give another --outdir.'
        if (problem) {
            problems << "--apply: '${options.apply}' ${problem}"
            return [:]
        }
        Map before = Staging.read(folder.resolve('pipeline_info/parameters.json'))
        RECIPE.findAll { it in given && options[it] != before[it] }.each {
            problems << "--${it}: the saved models were fitted with ${before[it] == null ? 'none' : before[it]}, and refuse another recipe. Leave it out."
        }
        before.subMap((RECIPE + 'encoders') - given).collectEntries { name, value -> [name, value instanceof BigDecimal ? value.doubleValue() : value] }
    }

    static boolean hasModels(Map options, Path launchDir) {
        ['models', 'fitted'].every { Files.exists(Locations.resolve(options.apply, launchDir).resolve("benchmark/${it}.parquet")) }
    }

    /** Why an analysis does not run with --apply, or null. */
    static String whyNot(String analysis, Map options, Path launchDir) {
        if (analysis == 'benchmark')
            return hasModels(options, launchDir) ? "--apply uses a finished run's models" : 'the run that --apply names has no models'
        if (analysis == 'gecko')
            return checkpoints(options, launchDir).gecko ? null : 'the run that --apply names has no model'
        def folder = Locations.resolve(options.apply, launchDir).resolve(analysis)
        def saved = Files.isDirectory(folder) && folder.listFiles().any { atlas(it.name, options, launchDir) }
        saved ? null : 'the run that --apply names has none'
    }

    /** By method. One that the last run there did not train would be left from an earlier run, with other concepts. */
    static Map<String, Path> checkpoints(Map options, Path launchDir) {
        def folder = Locations.resolve(options.apply, launchDir).resolve('gecko/checkpoints')
        Map before = Staging.read(folder.parent.resolveSibling('pipeline_info/parameters.json'))
        Gecko.methods(before).intersect(Gecko.KEPT).collectEntries { [it, folder.resolve("${it}.safetensors")] }.findAll { Files.exists(it.value) }
    }

    /** The files of an encoder's saved atlas, or none. */
    static List<Path> atlas(String encoder, Map options, Path launchDir) {
        def files = ['atlas', 'gene_summary'].collect { Locations.resolve(options.apply, launchDir).resolve("atlas/${encoder}/${it}.parquet") }
        files.every { Files.exists(it) } ? files : []
    }

    /** Stops unless some encoder is one of that run's, and each such has the same weights. */
    static void checkEncoders(List<Map> records, List<String> imported, Map options, Path launchDir) {
        Map before = Staging.read(Locations.resolve(options.apply, launchDir).resolve('pipeline_info/inputs.json'))
        def known = before.encoders*.name + before.imported
        def problems = records.findAll { now -> before.encoders.any { it.name == now.name && it.weights_sha256 != now.weights_sha256 } }
            .collect { "--apply: '${it.name}' has other weights than the saved models were fitted with. Give the same --model_dir." }
        if (known.disjoint(records*.name + imported))
            problems << "--apply: its models are for ${known.join(', ')}, and this cohort has no such features. Give them that name."
        Problems.stopOn(problems)
    }
}
