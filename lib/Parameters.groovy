import java.nio.file.Path

/** Help and parameter checks, both from nextflow_schema.json. */
class Parameters {

    static String help(workflow) {
        def lines = [
            "histosignal ${workflow.manifest.version}: ${workflow.manifest.description}",
            '',
            '  nextflow run . --input samplesheet.csv --expression rna.csv --outdir results',
            '  nextflow run . -profile demo',
        ]
        groups(workflow).each { group ->
            lines += ['', group.title]
            group['properties'].each { name, spec ->
                def notes = [spec.enum?.join(' | '), spec.default in [null, false] ? null : "default: ${spec.default}"]
                def suffix = notes.any() ? " [${notes.findAll().join('; ')}]" : ''
                lines << "  --${name.padRight(19)} ${spec.description}${suffix}"
            }
        }
        lines.join('\n')
    }

    /** Every parameter with its proper type: on the command line they are all text. Stops if any is wrong. */
    static Map checked(workflow, Map params) {
        def specs = groups(workflow).collectEntries { it['properties'] }
        def problems = (params.keySet() - specs.keySet()).collect { name ->
            def close = specs.keySet().closest(name.replace('-', '_'))
            "--${name}: unknown parameter.${close ? " Did you mean --${close[0]}?" : ''} --help lists them all."
        }
        def values = specs.collectEntries { name, spec ->
            try {
                return [name, typed(params.containsKey(name) && params[name] != null ? params[name] : spec.default, spec, workflow.launchDir)]
            }
            catch (IllegalArgumentException problem) {
                problems << "--${name}: ${problem.message}"
                return [name, params[name]]
            }
        }
        Problems.stopOn(problems + conflicts(values))
        values
    }

    /** The analyses to run, and why each of the others is not. */
    static Map skippedAnalyses(Map options) {
        if (options.analyses && !('benchmark' in options.analyses.tokenize(', ')))
            return [benchmark: "--analyses is ${options.analyses}".toString()]
        options.expression || options.simulate_patients ? [:] : [benchmark: 'it needs --expression']
    }

    private static List conflicts(Map options) {
        def problems = []
        if (options.simulate_patients) {
            ['input', 'expression', 'clinical', 'programmes'].findAll { options[it] }.each {
                problems << "--${it}: a simulated cohort brings its own. Leave out either this or the test or demo profile."
            }
        }
        else if (!options.input)
            problems << '--input is required: give a samplesheet, or try -profile demo. --help lists the parameters.'
        else if (options.analyses?.toString()?.contains('benchmark') && !options.expression)
            problems << '--analyses benchmark needs --expression. Give it, or set --analyses none.'
        problems
    }

    private static Object typed(Object given, Map spec, Path launchDir) {
        if (given == null)
            return null
        def text = given.toString().trim()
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
        if (spec.format == 'file-path') {
            def problem = Locations.problemWithFile(Locations.resolve(text, launchDir))
            if (problem)
                refuse(problem)
        }
        text
    }

    private static List<Map> groups(workflow) {
        def schema = new groovy.json.JsonSlurper().parse(workflow.projectDir.resolve('nextflow_schema.json'))
        schema.allOf.collect { schema['$defs'][it['$ref'].tokenize('/').last()] }
    }
}
