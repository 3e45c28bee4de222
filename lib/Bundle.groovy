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
        def buffer = new ByteArrayOutputStream()
        new ZipOutputStream(buffer).withCloseable { zip ->
            sources(project, script).each { name ->
                def entry = new ZipEntry(name)
                entry.timeLocal = LocalDateTime.of(2000, 1, 1, 0, 0)
                zip.putNextEntry(entry)
                zip.write(Files.readAllBytes(project.resolve(name)))
            }
        }
        Staging.bytes(workflow.workDir, 'pyutils.zip', buffer.toByteArray())
    }

    /** Of the script and all that it imports. It is the same wherever the pipeline is installed. */
    static String digest(workflow, String script) {
        Path project = workflow.projectDir
        (sources(project, script) + "bin/${script}".toString()).collect { Files.readAllBytes(project.resolve(it)).sha256() }.join().sha256()
    }

    /** Of every worker's code, which tells apart two copies that have the same version and no commit. */
    static String project(workflow) {
        Path bin = workflow.projectDir.resolve('bin')
        bin.listFiles()*.name.findAll { it.endsWith('.py') }.sort().collect { digest(workflow, it) }.join().sha256()
    }

    private static Set<String> sources(Path project, String script) {
        def files = new TreeSet<String>()
        imports(project.resolve("bin/${script}")).each { collect(project, it, files) }
        files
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
