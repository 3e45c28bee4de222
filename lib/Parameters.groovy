import java.nio.file.Path

/** Help and parameter checks, both from nextflow_schema.json. */
class Parameters {

    static String help(workflow, boolean all) {
        def lines = [
            "histosignal ${workflow.manifest.version}: ${workflow.manifest.description}",
            '',
            '  nextflow run . --input samplesheet.csv --expression rna.csv --outdir results',
            '  nextflow run . -profile demo',
        ]
        groups(workflow).each { group ->
            def shown = group['properties'].findAll { name, spec -> all || !spec.hidden }
            lines += shown ? ['', group.title] : []
            shown.each { name, spec ->
                def notes = [spec.enum?.join(' | '), spec.default in [null, false] ? null : "default: ${spec.default}"]
                def suffix = notes.any() ? " [${notes.findAll().join('; ')}]" : ''
                lines << "  --${name.padRight(19)} ${spec.description}${suffix}"
            }
        }
        lines.join('\n')
    }

    /**
     * The `parameters` with their proper types, since on the command line they are all text; the `values` that the user
     * set, and those of them that the plan wants `surveyed`.
     * A check goes on past those that are `refused`, to report their `problems` together with the tables'.
     */
    static Map checked(workflow, Map params) {
        def specs = groups(workflow).collectEntries { it['properties'] }
        def refused = (params.keySet() - specs.keySet()).collectEntries { name ->
            def close = specs.keySet().closest(name.replace('-', '_'))
            [name, "unknown parameter.${close ? " Did you mean --${close[0]}?" : ''} --help_all lists them all."]
        }
        def typedIn = specs.keySet().findAll { params.containsKey(it) && params[it] != null }
        def values = specs.collectEntries { name, spec ->
            try {
                return [name, typed(name in typedIn ? params[name] : spec.default, spec, workflow.launchDir)]
            }
            catch (IllegalArgumentException problem) {
                refused[name] = problem.message
                return [name, typed(spec.default, spec, workflow.launchDir)]
            }
        }
        def (problems, unrunnable) = [refused.collect { name, why -> "--${name}: ${why}" }, Platform.problems(workflow, values)]
        if (unrunnable || !values.check_only)
            Problems.stopOn(problems + unrunnable)
        def accepted = values.subMap(typedIn - refused.keySet())
        [parameters: values, values: accepted, surveyed: flattened(accepted.findAll { name, _ -> specs[name].surveyed }), refused: refused.keySet().toList(), problems: problems]
    }

    private static Object typed(Object typedIn, Map spec, Path launchDir) {
        if (typedIn == null)
            return null
        if (typedIn instanceof Map)
            return byName(typedIn, spec, launchDir)
        def text = typedIn.toString().trim()
        def refuse = { why -> throw new IllegalArgumentException("'${text}' ${why}") }
        if (spec.type == 'boolean')
            return text.toLowerCase() in ['true', 'false'] ? text.toBoolean() : refuse('is neither true nor false.')
        // Nextflow makes `true` of a parameter with nothing after it.
        if (text in ['', 'true'])
            throw new IllegalArgumentException('it needs a value.')
        if (spec.type in ['integer', 'number']) {
            def whole = spec.type == 'integer'
            def number = text.isBigDecimal() ? text.toBigDecimal() : null
            if (number == null || (whole && number.stripTrailingZeros().scale() > 0) || number < spec.minimum || number > spec.maximum)
                refuse("is not a ${whole ? 'whole ' : ''}number from ${spec.minimum} to ${spec.maximum}.")
            return whole ? number.intValue() : number.doubleValue()
        }
        if (spec.enum && !(text in spec.enum))
            refuse("is not one of ${spec.enum.join(', ')}.")
        if (spec.pattern && !(text =~ spec.pattern))
            refuse("is not allowed. ${spec.description}")
        // The plan looks into a glob.
        def path = spec.format == 'file-path' || (spec.format == 'file-path-pattern' && !(text =~ /[*?\[{]/)) ? Locations.resolve(text, launchDir) : null
        def problem = path == null ? null : spec.format == 'file-path' && path.isDirectory() ? 'is a folder. Give a file.' : Locations.problemWith(path)
        problem ? refuse(problem) : text
    }

    /** From a map in a params file, or from `--input.uni a.csv --input.conch b/`, of which Nextflow makes one. */
    private static Map byName(Map values, Map spec, Path launchDir) {
        if (!spec.named || !values)
            throw new IllegalArgumentException(values ? 'it takes one value, and no names.' : 'it needs a value.')
        new TreeMap(flattened(values)).collectEntries { name, value ->
            try {
                return [name, typed(value ?: '', spec, launchDir)]
            }
            catch (IllegalArgumentException problem) {
                throw new IllegalArgumentException("for ${name}, ${problem.message}")
            }
        }
    }

    /** The keys of nested maps, joined by dots as they are on the command line. */
    private static Map<String, Object> flattened(Map values, String prefix = '') {
        values.collectEntries { name, value -> value instanceof Map && value ? flattened(value, "${prefix}${name}.") : [(prefix + name): value] }
    }

    private static List<Map> groups(workflow) {
        def schema = new groovy.json.JsonSlurper().parse(workflow.projectDir.resolve('nextflow_schema.json'))
        schema.allOf.collect { schema['$defs'][it['$ref'].tokenize('/').last()] }
    }
}
