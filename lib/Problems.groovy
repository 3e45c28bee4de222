/** Stops the run with one message that lists everything the user has to mend. */
class Problems {

    /**
     * False once a task has failed. Nextflow then closes every channel early, and an error about what is missing
     * from one would hide the cause and kill the tasks that are still running.
     */
    static boolean none() {
        !nextflow.Global.session.cancelled && !nextflow.Global.session.aborted
    }

    static void stopOn(List problems) {
        if (problems)
            nextflow.Nextflow.error("histosignal cannot go on:\n\n${problems.collect { "  - ${it}" }.join('\n')}\n")
    }
}
