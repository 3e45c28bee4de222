include { POOL } from '../modules/pool'

workflow REPRESENTATIONS {
    take:
    features // [encoder, files]
    status
    options

    main:
    POOL(
        features.combine(status).flatMap { name, files, table ->
            // The mean takes no seed, so a new seed leaves it cached.
            def methods = Variants.isMagnification(name) ? ['mean'] : options.pooling
            methods.collect { pooling -> [name, files, table, pooling, pooling == 'mean' ? 0 : options.seed] }
        },
        Bundle.of(workflow, 'pool_features.py'),
    )
    pooled = POOL.out.representation

    emit:
    pooled // [encoder, pooling, file]
}
