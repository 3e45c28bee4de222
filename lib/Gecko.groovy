import java.nio.file.Files
import java.nio.file.Path

/** What the GECKO branch fans out over. `gecko` is the plan's map of that name, which each step adds to. */
class Gecko {

    static final SHIPPED = ['lung', 'her2', 'ebv', 'msi', 'ebv_msi']
    static final BASELINES = ['untrained', 'panther']
    /** The methods that are also trained on all patients, and for the benchmark. */
    static final KEPT = ['gecko', 'gecko_genes']
    private static final WITH_GENES = ['gecko_genes', 'tangle']

    static Map settings(Map options) {
        def names = ['epochs', 'batch', 'bag', 'width', 'top_k', 'keep', 'rate', 'genes', 'gene_width', 'quantile', 'mask_patients', 'standardise']
        names.collectEntries { [it, options["gecko_${it}".toString()]] } + [seed: options.seed]
    }

    /** The deep encoder once more, on the concept encoder's tiles, if its own are of another size. */
    static List onSameTiles(Map gecko, List models) {
        def (concept, deep) = [gecko?.concept_encoder, gecko?.deep_encoder?.takeWhile { it != '@' }].collect { name -> models.find { it[0].name == name } }
        def um = { member -> member[0].tile_px * member[0].tile_mpp as double }
        if (!concept || !deep || Math.abs(um(concept) - um(deep)) < 1e-6)
            return []
        [[deep[0] + [name: "${deep[0].name}@${Math.round(um(concept))}um".toString(), tile_mpp: um(concept) / deep[0].tile_px], deep[1]]]
    }

    /** Adds the two `encoders` by their final names, the concept encoder's `geometry`, and its `model` if it is needed. */
    static Map resolved(Map gecko, List models) {
        def concept = models.find { it[0].name == gecko.concept_encoder }
        def variant = onSameTiles(gecko, models.findAll { !(it[0].name in gecko.imported) })
        gecko + [
            encoders: [gecko.concept_encoder, variant ? variant[0][0].name : gecko.deep_encoder],
            geometry: concept && !(gecko.concept_encoder in gecko.imported) ? Variants.geometry(concept[0]) : 'imported',
            model: gecko.needs_model ? concept : null,
        ]
    }

    /** Adds the feature files of the `slides` that both encoders cover, and those that the `examples` are in. */
    static Map withFeatures(Map gecko, Map<String, List<Path>> files) {
        def (concept, deep) = gecko.encoders.collect { name -> (files[name] ?: []).toSorted { it.name } }
        def slides = concept*.baseName.toSet().intersect(deep*.baseName.toSet())
        if (!slides)
            Problems.stopOn(["GECKO: no slide has features from ${gecko.encoders.unique(false).join(' and ')}. slides/steps.tsv has the reasons."])
        def given = (gecko.concepts*.slide_id + slides.min()).toSet()
        gecko + [concept: concept, deep: gecko.encoders[0] == gecko.encoders[1] ? [] : deep, slides: slides.toList().sort(), examples: concept.findAll { it.baseName in given }]
    }

    static Map planSettings(Map gecko, Map options) {
        gecko.subMap('slides', 'encoders') + options.subMap('folds', 'seed') + [
            by: options.fold_file ? 'cohort' : options.gecko_folds,
            benchmark: options.benchmark,
            genes: methods(options).any { it in WITH_GENES },
        ]
    }

    /**
     * The inputs of every task. What the plan wrote is staged by its content, so that a model is trained again only
     * if its own split, concepts or expression have changed.
     */
    static List jobs(Path plan, Map gecko, Map options, Path work) {
        def concepts = gecko.saved ? null : Staging.copy(work, plan.resolve('concepts.safetensors'))
        def table = gecko.tables.resolve('expression.parquet')
        def expression = !gecko.saved && methods(options).any { it in WITH_GENES } ? [Staging.copy(work, table)] : []
        def others = gecko.others.findAll { it[0] != gecko.encoders[1] }.collect { it[2] }
        plan.resolve('splits').listFiles().toList().sort().collectMany { file ->
            def split = Staging.copy(work, file)
            def chosen = [
                evaluation: methods(options) + 'untrained',
                benchmark: methods(options).intersect(KEPT),
                all: methods(options).intersect(KEPT) + 'untrained',
                applied: gecko.saved.keySet() + 'untrained',
            ][file.baseName.tokenize('_')[0]]
            chosen.collect { method ->
                def last = method == 'untrained' ? others : method in WITH_GENES ? expression : []
                [method, file.baseName, split, concepts ?: gecko.saved[method] ?: gecko.saved.gecko, gecko.concept, gecko.deep, last]
            }
        }
    }

    /** A file whose place depends on all of a task's inputs. A retry has a new folder, but finds its epochs beside this. */
    static Path anchor(List inputs, Path work) {
        def described = inputs.flatten().collect { it instanceof Path ? "${it.toUriString()} ${Files.size(it)} ${Files.getLastModifiedTime(it)}" : it }
        Staging.json(work, 'anchor.json', described.join('\n').sha256())
    }

    static List<String> methods(Map options) {
        def all = ['gecko', 'gecko_genes', 'intra', 'tangle', 'panther', 'dual_abmil']
        def named = options.gecko_methods == ['all'] ? all : options.gecko_methods ?: all - 'dual_abmil'
        def usable = named.findAll { !(it in WITH_GENES) || options.expression || options.simulate_patients }
        (['gecko'] + usable + (options.gecko_keep_ablation ?: []).collect { "gecko_keep_${it}".toString() }).unique()
    }
}
