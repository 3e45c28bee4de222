import java.nio.channels.FileChannel
import java.nio.file.Files
import java.nio.file.Path
import java.nio.file.StandardCopyOption
import java.nio.file.StandardOpenOption

/**
 * Tells `pyutils/store/`, which owns the features and the results, where they are. Two things are done here because
 * only Nextflow's own process lasts as long as the run: holding the lock on --outdir, and handing in the trace.
 */
class Folders {

    /** Where there are no locks, a run renews its claim this often, and one that missed four renewals is dead. */
    private static final long RENEWAL_MS = 30_000

    /** [folders.json, the folders that a container must mount], for a process with the label `store`. */
    final List staged
    /** Where this session keeps small results: see `pyutils/store/memo.py`. */
    final Path memo
    /** Where this run's tasks say how far they have come. */
    final Path progress
    /** Whether this run's results are in --outdir, so that its trace belongs there too. */
    volatile boolean published = false

    private final Path records
    private final String owner
    private FileChannel lock

    Folders(workflow, Map options) {
        def writing = !workflow.stubRun && !options.download_only
        def (outdir, reuse) = [options.outdir, options.reuse == 'none' ? null : options.reuse].collect { it ? Locations.resolve(it, workflow.launchDir) : null }
        (records, owner) = [outdir.resolve(options.check_only ? 'check' : 'pipeline_info'), writing ? UUID.randomUUID().toString() : '']
        if (writing)
            claim(outdir)
        def links = Locations.isLocal(outdir) && Files.isDirectory(outdir) ? outdir.listFiles().findAll { Files.isSymbolicLink(it) && Files.isDirectory(it) } : []
        def mounts = workflow.containerEngine ? [workflow.workDir, outdir, reuse, *links].findAll { it && Locations.isLocal(it) && Files.exists(it) } : []
        def places = [work: workflow.workDir, outdir: outdir, reuse_path: reuse].collectEntries { name, path -> [name, path?.toUriString()] }
        def described = places + options.subMap('reuse', 'publish_dir_mode', 'check_only') + [session: workflow.sessionId.toString(), owner: owner]
        progress = workflow.workDir.resolve("progress/${owner}")
        memo = Staging.json(workflow.workDir, 'memo.json', [memo: workflow.workDir.resolve("memo/${workflow.sessionId}").toUriString()])
        staged = [Staging.json(workflow.workDir, 'folders.json', described), mounts.collectMany { [it.toAbsolutePath(), it.toRealPath()] }.unique().findAll { !Locations.unsafe(it) }]
    }

    private void claim(Path outdir) {
        def file = records.resolve('.lock')
        try {
            Files.createDirectories(records)
            if (Locations.isLocal(outdir) && !Files.isWritable(outdir))
                throw new IOException('it is read-only')
            if (!take(file))
                Problems.stopOn(["--outdir: another run is writing into '${outdir.toUriString()}'. Wait for it to end, or give another --outdir."])
        }
        catch (IOException problem) {
            def remedy = problem.message =~ /(?i)no space|quota/ ? 'Free some space on its disk' : 'Change its permissions'
            Problems.stopOn(["--outdir: '${outdir.toUriString()}' cannot be written to (${problem.class.simpleName - 'Exception'}: ${problem.message}). ${remedy}, or give another --outdir."])
        }
        def config = nextflow.Global.session.config
        Runtime.runtime.addShutdownHook(new Thread({ release(file, ['trace.txt': config.trace?.file, 'timeline.html': config.timeline?.file]) }))
    }

    /** The system frees its lock when this process dies, however it dies. */
    private boolean take(Path file) {
        if (Locations.isLocal(file)) {
            lock = FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE)
            try {
                return lock.tryLock() && lock.truncate(0).write(java.nio.ByteBuffer.wrap(owner.bytes))
            }
            catch (IOException ignored) {
                // Some clusters' file systems have no locks.
            }
        }
        if (Files.exists(file) && Files.size(file) && System.currentTimeMillis() - Files.getLastModifiedTime(file).toMillis() < 4 * RENEWAL_MS)
            return false
        Files.write(file, owner.bytes)
        new Timer(true).schedule({ Files.write(file, owner.bytes) } as TimerTask, RENEWAL_MS, RENEWAL_MS)
        true
    }

    /** Nextflow finishes the trace and the timeline only as it exits. */
    private void release(Path file, Map written) {
        written.findAll { name, path -> published && path && Files.exists(Path.of(path as String)) }.each { name, path ->
            Files.copy(Path.of(path as String), records.resolve(name), StandardCopyOption.REPLACE_EXISTING)
        }
        Files.deleteIfExists(file)
    }
}
