import java.nio.file.Files
import java.nio.file.Path
import java.time.LocalDateTime
import java.util.zip.ZipEntry
import java.util.zip.ZipOutputStream

/**
 * The part of pyutils that a script imports, as a zip to stage. Nextflow hashes a task's inputs but not the Python
 * that it imports, so this is how -resume notices a change to that code, and only to that code.
 */
class Bundle {

    static Path of(workflow, String script) {
        Path project = workflow.projectDir
        def files = new TreeSet<String>()
        imports(project.resolve("bin/${script}")).each { collect(project, it, files) }

        def buffer = new ByteArrayOutputStream()
        new ZipOutputStream(buffer).withCloseable { zip ->
            files.each { name ->
                def entry = new ZipEntry(name)
                entry.timeLocal = LocalDateTime.of(2000, 1, 1, 0, 0)
                zip.putNextEntry(entry)
                zip.write(Files.readAllBytes(project.resolve(name)))
            }
        }
        Staging.bytes(workflow.workDir, 'pyutils.zip', buffer.toByteArray())
    }

    /** Modules are imported as `from pyutils.package.module import name`; a test holds the code to that. */
    private static List<String> imports(Path source) {
        source.getText('UTF-8').findAll(/(?m)^\s*from (pyutils[\w.]*) import/) { _, module -> module }
    }

    private static void collect(Path project, String module, Set<String> files) {
        def name = module.replace('.', '/') + '.py'
        if (!files.add(name))
            return
        def source = project.resolve(name)
        // A module brings its package's marker and the templates beside it.
        files.add('pyutils/__init__.py')
        source.parent.listFiles()
            .findAll { it.name == '__init__.py' || it.name ==~ /[^.].*\.(html|css|js)/ }
            .each { files.add(project.relativize(it).toString()) }
        imports(source).each { collect(project, it, files) }
    }
}
