process PUBLISH {
    label 'process_single'
    label 'store'

    input:
    path 'job.json'
    tuple path('folders.json'), path('mounted/?/*')
    path 'pyutils.zip'

    output:
    path 'outcome.json', emit: outcome

    script:
    """
    publish_results.py --job job.json --folders folders.json --out outcome.json
    """

    stub:
    """
    echo '{"notes": [], "problems": []}' >outcome.json
    """
}
