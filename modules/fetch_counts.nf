process FETCH_COUNTS {
    label 'process_single'
    label 'needs_network'
    label 'store'
    label 'fetches'

    input:
    tuple path('sheet/1/*'), path('job.json')
    tuple path('folders.json'), path('mounted/?/*')
    path 'pyutils.zip'

    output:
    path 'found.json', emit: found

    script:
    """
    fetch_counts.py --sheet sheet --job job.json --folders folders.json --out found.json
    """

    stub:
    """
    echo '{"files": []}' >found.json
    """
}
