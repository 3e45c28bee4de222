import groovy.transform.Memoized
import java.nio.file.Path
import java.time.LocalDateTime
import java.util.zip.ZipEntry
import java.util.zip.ZipOutputStream

/**
 * The part of pyutils that a script imports, as a zip to stage. Nextflow hashes a task's inputs but not the Python
 * that it imports, so this is how -resume notices a change to that code, and only to that code.
 */
class Bundle {

    /** A task in a container compares its image with these: see `pyutils/task/image.py`. */
    private static final LOCKS = ['cpu', 'cuda', 'cuda12'].collect { "containers/${it}.yml".toString() }

    /** The stand-ins of -stub-run need their own code besides. */
    static Path of(workflow, String script) {
        def buffer = new ByteArrayOutputStream()
        new ZipOutputStream(buffer).withCloseable { zip ->
            (sources(workflow.projectDir, [script] + (workflow.stubRun ? ['write_stub.py'] : [])) + (workflow.containerEngine ? LOCKS : [])).each { name ->
                zip.putNextEntry(new ZipEntry(name).tap { timeLocal = LocalDateTime.of(2000, 1, 1, 0, 0) })
                zip.write(workflow.projectDir.resolve(name).bytes)
            }
        }
        Staging.bytes(workflow.workDir, 'pyutils.zip', buffer.toByteArray())
    }

    /** Of some scripts, or of all, and of what they import. It is the same wherever the pipeline is installed. */
    static String digest(workflow, List<String> scripts = null) {
        Path project = workflow.projectDir
        scripts = scripts ?: project.resolve('bin').listFiles()*.name.findAll { it.endsWith('.py') }
        (sources(project, scripts) + scripts.collect { "bin/${it}".toString() }).collect { project.resolve(it).bytes.sha256() }.join().sha256()
    }

    private static Set<String> sources(Path project, List<String> scripts) {
        def (files, waiting) = [new TreeSet<String>(), scripts.collectMany { needs(project, "bin/${it}") }]
        while (waiting)
            waiting = waiting.findAll { files.add(it) && it.endsWith('.py') }.collectMany { needs(project, it) }
        files
    }

    /** What it imports as `from pyutils.package.module import name`, its packages' markers, and the templates beside it. */
    @Memoized
    private static List<String> needs(Path project, String file) {
        def (source, folders) = [project.resolve(file), file.tokenize('/').init().inits().findAll { it && it[0] == 'pyutils' }]
        source.getText('UTF-8').findAll(/(?m)^\s*from (pyutils[\w.]*) import/) { _, module -> module.replace('.', '/') + '.py' } +
            folders.collect { it.join('/') + '/__init__.py' } +
            source.parent.listFiles().findAll { it.name ==~ /[^.].*\.(html|css|js)/ }.collect { project.relativize(it).toString() }
    }
}
