import java.nio.file.Path

/** Help and parameter checks, both from nextflow_schema.json. */
class Parameters {

    /** What `checked` works out from the parameters and adds to them. */
    static final DERIVED = Analyses.NAMES + ['skipped', 'apply_models', 'gene_set_collection']
    private static final LISTS = ['targets', 'survival', 'censoring', 'survival_covariates', 'subtype', 'adjust_for', 'gecko_methods', 'gecko_keep_ablation']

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

    /** Every parameter with its proper type: on the command line they are all text. */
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
        def given = params.keySet().findAll { params[it] != null }
        if (values.apply && !problems)
            values += FinishedRun.inherited(values, given, workflow.launchDir, problems)
        def collection = values.gene_sets ==~ /\w[\w-]*/ && !Locations.resolve(values.gene_sets, workflow.launchDir).exists()
        [gene_sets: collection, concepts: values.concepts in Gecko.SHIPPED].findAll { name, named -> values[name] && !named }.each { name, _ ->
            def unusable = Locations.problemWithFile(Locations.resolve(values[name].toString(), workflow.launchDir))
            if (unusable)
                problems << "--${name}: '${values[name]}' ${unusable}"
        }
        Problems.stopOn(problems + conflicts(values, given) + Platform.problems(workflow, values))

        def items = { name -> values[name]?.tokenize(',')*.trim()?.findAll()?.unique() ?: [] }
        def skipped = Analyses.skipped(values, workflow.launchDir)
        values + LISTS.collectEntries { [it, items(it)] } + skipped.collectEntries { name, why -> [name, !why] } + [
            pooling: (['mean'] + (values.pooling == 'all' ? specs.pooling.pattern.findAll(/[a-z_]+/) - 'all' : items('pooling'))).unique(),
            magnifications: items('magnifications')*.toInteger().sort().reverse(),
            tile_budgets: items('tile_budgets')*.toInteger(),
            atlas_permutations: values.atlas_permutations ?: Math.min(values.permutations, 1000),
            label: values.label ?: (values.simulate_patients && !values.concepts ? 'label' : null),
            skipped: skipped,
            apply_models: values.apply && FinishedRun.hasModels(values, workflow.launchDir),
            gene_set_collection: collection ? values.gene_sets : null,
        ]
    }

    private static List conflicts(Map options, Collection given) {
        def problems = []
        def refuse = { List names, String why -> names.findAll { it in given && options[it] }.each { problems << "--${it}: ${why}" } }
        if (options.simulate_patients)
            refuse(['input', 'expression', 'clinical', 'programmes'], 'a simulated cohort brings its own. Leave out either this or the test or demo profile.')
        else if (!options.input && (!options.covariates || options.apply || options.analyses == 'none' || !(options.expression || options.targets)))
            problems << '--input is required, unless --covariates and a target are to run the controls alone. Try -profile demo, or --help.'
        else
            problems += Analyses.problems(options)
        if (!options.clinical && !options.simulate_patients)
            refuse(['targets', 'label', 'survival', 'censoring', 'survival_covariates', 'subtype'], 'it names columns of --clinical. Give that table.')
        if (!options.expression && !options.simulate_patients)
            refuse(['gene_sets', 'external_expression', 'gene_map'], 'it is of no use without --expression. Give that table.')
        if (!options.concepts && !options.simulate_patients && !options.apply)
            refuse(['label', 'concept_encoder', 'gecko_encoder', 'allow_shared_patients'], 'it is for GECKO, which needs --concepts. Give that file.')
        if (!options.expression && !options.simulate_patients && options.gecko_methods =~ /gecko_genes|tangle/)
            problems << '--gecko_methods: gecko_genes and tangle need --expression. Give that table, or leave them out.'
        if (options.check_only)
            refuse(['download_only'], '--check_only downloads nothing. Run one after the other.')
        if (!options.covariates)
            refuse(['covariate_families'], 'it describes --covariates. Give that table.')
        if (options.fold_file)
            refuse(['folds', 'gecko_folds'] + (options.repeats == 1 ? [] : ['repeats']), '--fold_file fixes the folds. Leave out one of the two.')
        if (options.apply)
            refuse(['analyses', 'concepts', 'programmes', 'targets', 'fold_file', 'magnifications'], '--apply fits nothing and uses the saved targets. Leave it out.')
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
        if (spec.format in ['file-path', 'file-path-pattern']) {
            def problem = spec.format == 'file-path' ? Locations.problemWithFile(Locations.resolve(text, launchDir)) : Listing.problemWith(text, launchDir)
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
