import groovy.json.JsonOutput
import groovy.json.JsonSlurperClassic
import java.nio.file.Files
import java.nio.file.Path
import java.nio.file.StandardCopyOption
import nextflow.file.FileHelper

/**
 * Small files that the workflow makes for its tasks. Each is named by its content and written once, so a task
 * reruns exactly when that content changes. Users' text travels in these files and never through a shell.
 */
class Staging {

    static synchronized Path bytes(Path work, String name, byte[] content) {
        def target = work.resolve("staged/${content.sha256().take(32)}/${name}")
        Files.exists(target) ? target : write(target, content)
    }

    static Path json(Path work, String name, Object value) {
        bytes(work, name, JsonOutput.toJson(value).getBytes('UTF-8'))
    }

    /** Rows of the steps table, in an order that does not depend on which task made them. */
    static Path steps(Path work, List<Map> rows) {
        json(work, 'steps.json', rows.collect { new TreeMap(it) }.sort { "${it.slide_id} ${it.encoder}" })
    }

    static Object read(Path json) {
        new JsonSlurperClassic().parseText(json.getText('UTF-8'))
    }

    /** [manifest, files] for a task that reads these entries of the plan. */
    static List batch(Path work, List<Map> entries) {
        [json(work, 'batch.json', entries), entries.collectMany { it.staged }.collect { FileHelper.asPath(it as String) }]
    }

    /** The same for a task that only shows tiles. A fetched slide is gone, and a folder of its `albums` stands in. */
    static List shown(Path work, List<Map> entries, Map<String, List> albums) {
        batch(work, entries.collect { entry ->
            def album = albums[entry.slide_id] ?: []
            entry.remote ? [slide_id: entry.slide_id, name: 'albums', staged: album, files: album.collect { "albums/${it.tokenize('/').last()}".toString() }] : entry
        })
    }

    /** The first task output that had this content. Tasks that read it stay cached when its own task runs again. */
    static synchronized Path first(Path work, Path file, String digest = null) {
        def pointer = work.resolve("staged/${(digest ?: file.bytes.sha256()).take(32)}/${file.name}.first")
        if (!Files.exists(pointer) || !Files.exists(FileHelper.asPath(pointer.getText('UTF-8'))))
            write(pointer, file.toUriString().getBytes('UTF-8'))
        FileHelper.asPath(pointer.getText('UTF-8'))
    }

    /** The target appears complete or not at all. An object store sees to that itself. */
    static synchronized Path write(Path target, byte[] content) {
        Files.createDirectories(target.parent)
        if (!Locations.isLocal(target))
            return Files.write(target, content)
        Files.move(Files.write(target.resolveSibling(".${UUID.randomUUID()}.partial"), content), target, StandardCopyOption.ATOMIC_MOVE)
    }
}
