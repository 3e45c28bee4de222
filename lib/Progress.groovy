import java.nio.file.Files
import java.nio.file.Path

/** Tells the terminal how far the tasks of one kind have come. */
class Progress {

    private static final long LOOKING_MS = 20_000

    private int done = 0
    private int doneAtStart = 0
    private long start = 0

    /** Such as "Scored 2 of 3: uni". */
    synchronized String next(String verb, int total, String what) {
        "${verb} ${++done} of ${total}: ${what.trim()}"
    }

    /**
     * Prints the first forecast that it is given. From then on, it prints the lines that running tasks leave in the
     * folder: see `pyutils/encoders/progress.py`.
     */
    synchronized void announce(String forecast, Path folder, log) {
        if (start || !forecast)
            return
        start = System.currentTimeMillis()
        doneAtStart = done
        log.info(forecast)
        Set<String> printed = []
        new Timer(true).schedule({ lines(folder).findAll { printed.add(it) }.each { log.info(it) } } as TimerTask, LOOKING_MS, LOOKING_MS)
    }

    /** One more of `total` batches has its features. Once encoding has taken a minute, this prints the time left. */
    synchronized void count(int total, log) {
        long spent = System.currentTimeMillis() - start
        if (++done < total && start && spent > 60_000) {
            long minutes = Math.ceil(spent / (done - doneAtStart) * (total - done) / 60_000)
            log.info("Encoding: ${done} of ${total} batches done, about ${nextflow.util.Duration.of(minutes * 60_000)} left")
        }
    }

    private static List<String> lines(Path folder) {
        try {
            Files.isDirectory(folder) ? folder.listFiles().findAll { it.name.endsWith('.txt') }*.getText('UTF-8').sort() : []
        }
        catch (IOException ignored) {
            []
        }
    }
}
