process TRAIN_GECKO {
    tag "${method}, ${name}"
    label 'process_medium'
    label 'process_long'
    label 'process_gpu'

    input:
    tuple val(method), val(name), path('split.parquet'), path('source.safetensors'), path('features/concept/*'), path('features/deep/*'), path('expression/*'), path('anchor.json')
    path 'settings.json'
    path 'pyutils.zip'

    output:
    path 'findings', emit: findings
    path 'checkpoints/*', emit: checkpoint, optional: true
    path 'representations/*', emit: representations, optional: true

    script:
    """
    # The allocator keeps what one step frees, or the system would have to supply gigabytes afresh for the next.
    MALLOC_TRIM_THRESHOLD_=8000000000 MALLOC_MMAP_THRESHOLD_=33554432 \\
    train_gecko.py --method ${method} --split split.parquet --source source.safetensors --features features \\
        --expression expression/expression.parquet --settings settings.json --anchor anchor.json --threads ${task.cpus} --out .
    """
}
