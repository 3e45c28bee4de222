import java.nio.file.Path

/** The optional comparisons. An encoder at another magnification is an encoder of its own, named like `uni@10x`. */
class Variants {

    static boolean isMagnification(String name) {
        name.contains('@')
    }

    /** Whether a slide fails if it fails for these [record, weights]. Too small for a lower magnification, it is only left out there. */
    static boolean isRequired(List members) {
        members.any { !isMagnification(it[0].name) }
    }

    static String geometry(Map record) {
        "${record.tile_px} px at ${record.tile_mpp} mpp"
    }

    /** [record, weights] for the encoder and for each of its other magnifications. */
    static List withMagnifications(Map record, weights, Map options) {
        def others = options.magnifications.findAll { 10d / it != record.tile_mpp as double }
        [[record, weights]] + others.collect { [record + [name: "${record.name}@${it}x".toString(), tile_mpp: 10d / it], weights] }
    }

    /** [kind, name, files] for each way in which one representation is scored. */
    static List of(String name, String pooling, Path file, Map options) {
        if (pooling == 'gecko')
            return [['pretrained', name, [file]]]
        def optional = (options.graph_decoder ? ['graph'] : []) + (options.projections ? ['random32', 'pca32'] : [])
        (pooling != 'mean' || isMagnification(name) ? ['plain'] : ['encoder'] + optional).collect { [it, name, [file]] }
    }

    /** The same for each encoder's magnifications side by side, from every [name, pooling, file]. */
    static List joinedMagnifications(List pooled, Map options) {
        def files = pooled.findAll { it[1] == 'mean' }.collectEntries { [it[0], it[2]] }
        files.keySet().findAll { !isMagnification(it) }.sort().findResults { name ->
            // The encoder's own magnification goes by its plain name.
            def parts = options.magnifications.collect { files["${name}@${it}x".toString()] ?: files[name] }
            def whole = parts.size() > 1 && parts.toSet().size() == parts.size()
            whole ? ['plain', "${name}@${options.magnifications.collect { "${it}x" }.join('+')}".toString(), parts] : null
        }
    }
}
