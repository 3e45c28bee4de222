include { PUBLISH } from '../modules/publish'

// Nothing but features reaches --outdir until the run is complete, or has stopped at its slides.
workflow PUBLISHING {
    take:
    ending // the folders of `results`, and the `problems` that stopped the run or the `message` for its end
    plan
    folders

    main:
    PUBLISH(
        ending.combine(plan).map { end, jobs -> Staging.json(workflow.workDir, 'job.json', [results: end.results*.toUriString(), problems: end.problems, inputs: jobs.read]) },
        folders.staged,
        Bundle.of(workflow, 'publish_results.py'),
    )
    PUBLISH.out.outcome.combine(ending).subscribe { json, end ->
        def outcome = Staging.read(json)
        Problems.stopOn(outcome.problems)
        folders.published = true
        (outcome.notes + [end.message]).each { line -> log.info(line) }
    }
}
