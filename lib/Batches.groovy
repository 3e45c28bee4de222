import java.nio.file.Path

class Batches {

    /** From a list of [meta: encoder, batch; file] to each encoder's files, in an order that a task's cache can rely on. */
    static Map<String, List<Path>> byEncoder(List<List> parts) {
        parts.toSorted { it[0].batch ?: '' }.groupBy { it[0].encoder }.collectEntries { encoder, files -> [encoder, files.collect { it[1] }] }
    }
}
