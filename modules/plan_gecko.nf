process PLAN_GECKO {
    label 'process_single'
    // By content, so that a new target leaves it cached.
    cache 'deep'

    input:
    path 'job.json'
    path 'bags/?/*'
    path 'vectors/?/*'
    path 'means/?/*'
    path 'tables/*'
    path 'pyutils.zip'

    output:
    path 'plan', emit: plan

    script:
    """
    plan_gecko.py --job job.json --tables tables --bags bags --vectors vectors --means means --out plan
    """

    stub:
    """
    write_stub.py splits job.json
    """
}
