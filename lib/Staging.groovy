import groovy.json.JsonOutput
import groovy.json.JsonSlurperClassic
import java.nio.file.Files
import java.nio.file.Path
import java.nio.file.StandardCopyOption
import java.security.MessageDigest

/**
 * Small files that the workflow makes for its tasks. Each is named by its content and written once, so a task
 * reruns exactly when that content changes. Users' text travels in these files and never through a shell.
 */
class Staging {

    static Path bytes(Path workDir, String name, byte[] content) {
        once(workDir, content.sha256(), name) { Files.write(it, content) }
    }

    /** A task's output, which then stays the same input for as long as its content does. */
    static Path copy(Path workDir, Path source) {
        def digest = MessageDigest.getInstance('SHA-256')
        source.eachByte(1 << 20) { byte[] block, int length -> digest.update(block, 0, length) }
        once(workDir, digest.digest().encodeHex().toString(), source.name) { Files.copy(source, it) }
    }

    private static synchronized Path once(Path workDir, String digest, String name, Closure write) {
        def target = workDir.resolve("staged/${digest.take(32)}/${name}")
        Files.exists(target) ? target : whole(target, write)
    }

    /** The target appears complete or not at all. An object store sees to that itself. */
    static Path whole(Path target, Closure write) {
        Files.createDirectories(target.parent)
        if (!Locations.isLocal(target)) {
            Files.deleteIfExists(target)
            write(target)
            return target
        }
        def partial = target.resolveSibling(".${UUID.randomUUID()}.partial")
        try {
            write(partial)
            Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE)
        }
        catch (IOException problem) {
            Problems.stopOn(["${target} cannot be written (${problem.message}). Free space there, or change its permissions, and run again with -resume."])
        }
        finally {
            Files.deleteIfExists(partial)
        }
    }

    static Path json(Path workDir, String name, Object value) {
        bytes(workDir, name, JsonOutput.toJson(value).getBytes('UTF-8'))
    }

    static Object read(Path json) {
        new JsonSlurperClassic().parseText(json.getText('UTF-8'))
    }

    /** Changes when a file does. Nextflow itself would not notice an edit inside a folder. */
    static String fingerprint(Path path) {
        def files = Files.isDirectory(path) ? path.listFiles().toList().sort() : [path]
        files.collect { "${it.name} ${Files.size(it)} ${Files.getLastModifiedTime(it)}" }.join('\n').sha256()
    }
}
