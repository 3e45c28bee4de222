import groovy.json.JsonOutput
import groovy.json.JsonSlurperClassic
import java.nio.file.Files
import java.nio.file.Path
import java.nio.file.StandardCopyOption

/**
 * Small files that the workflow makes for its tasks. Each is named by its content and written once, so a task
 * reruns exactly when that content changes. Users' text travels in these files and never through a shell.
 */
class Staging {

    static synchronized Path bytes(Path workDir, String name, byte[] content) {
        def target = workDir.resolve("staged/${content.sha256().take(32)}/${name}")
        if (!Files.exists(target)) {
            Files.createDirectories(target.parent)
            def partial = target.resolveSibling(".${UUID.randomUUID()}")
            Files.write(partial, content)
            Files.move(partial, target, StandardCopyOption.REPLACE_EXISTING)
        }
        target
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
