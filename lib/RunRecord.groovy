import java.nio.file.Path

/** What the report says of the run. It holds no time or run name, so an unchanged run leaves the report cached. */
class RunRecord {

    static Path of(workflow, Map options, Map plan, List encoders) {
        Staging.json(workflow.workDir, 'run.json', plan.subMap('warnings', 'inputs', 'imported', 'expression_scale') + [
            parameters: options.findAll { name, _ -> !(name in ['help', 'version'] + Parameters.DERIVED) },
            skipped: options.skipped,
            shipped_concepts: options.concepts in Gecko.SHIPPED,
            encoders: encoders.collect { record, _ -> record },
            versions: [
                histosignal: workflow.manifest.version,
                commit: workflow.commitId,
                code_sha256: Bundle.project(workflow),
                nextflow: workflow.nextflow.version.toString(),
                container_engine: workflow.containerEngine,
                profile: workflow.profile,
            ],
        ])
    }
}
