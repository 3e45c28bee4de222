process GECKO_BASELINES {
    tag "${method}, ${name}"
    label 'process_single'

    input:
    tuple val(method), val(name), path('split.parquet'), path('source.safetensors'), path('features/concept/*'), path('features/deep/*'), path('others/?/*')
    path 'settings.json'
    path 'pyutils.zip'

    output:
    path 'findings', emit: findings

    script:
    """
    run_gecko_baselines.py --method ${method} --split split.parquet --source source.safetensors --features features \\
        --others others --settings settings.json --out findings
    """
}
