import java.nio.file.Files
import java.nio.file.Path

/** The results folder that --apply names. A new cohort's features must be made as that run's were. */
class FinishedRun {

    static final RECIPE = ['tile_mpp', 'tissue_mask', 'min_tissue', 'max_tiles', 'apply_icc']
    private static final FILES = ['benchmark/models.parquet', 'benchmark/fitted.parquet', 'pipeline_info/parameters.json', 'pipeline_info/inputs.json']

    /** The parameters to take over from it. Whatever stands in the way is added to the problems. */
    static Map inherited(Map options, Collection given, Path launchDir, List problems) {
        def folder = Locations.resolve(options.apply, launchDir)
        def absent = FILES.find { !Files.exists(folder.resolve(it)) }
        def problem = Locations.problemWith(folder) ?: (absent ? "has no ${absent}. Give the --outdir of a finished benchmark of at least one encoder." : null)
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
