import java.nio.file.Path

/** Which analyses run, why the others do not, and the settings that each is given. */
class Analyses {

    static final NAMES = ['benchmark', 'atlas', 'gecko']

    /** For each analysis, why it does not run, or null. */
    static Map<String, String> skipped(Map options, Path launchDir) {
        NAMES.collectEntries { name ->
            if (options.apply)
                return [name, FinishedRun.whyNot(name, options, launchDir)]
            [name, !options.analyses || name in asked(options) ? lacking(name, options) : "--analyses is ${options.analyses}".toString()]
        }
    }

    /** The analyses that were asked for by name and cannot run. */
    static List problems(Map options) {
        asked(options).findAll { lacking(it, options) }.collect {
            "--analyses ${it}: ${lacking(it, options)}. Give that, or leave this analysis out."
        }
    }

    static List<String> asked(Map options) {
        NAMES.intersect(options.analyses?.tokenize(', ') ?: [])
    }

    static Map atlasSettings(Map options) {
        def own = options.findAll { it.key.startsWith('atlas_') }.collectEntries { [it.key - 'atlas_', it.value] }
        own + options.subMap('drivers', 'bootstraps', 'seed')
    }

    private static String lacking(String name, Map options) {
        if (options.simulate_patients)
            return null
        switch (name) {
            case 'benchmark': return options.expression || options.targets ? null : 'it needs --expression or --targets'
            case 'atlas': return options.input ? null : 'it needs --input'
            case 'gecko': return options.input && options.concepts ? null : 'it needs --concepts and --input'
        }
    }
}
