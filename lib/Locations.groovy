import java.nio.file.FileSystems
import java.nio.file.Files
import java.nio.file.InvalidPathException
import java.nio.file.Path
import nextflow.file.FileHelper

/** Paths as users write them, and what is there. A task sees only what is staged for it, so it cannot look for itself. */
class Locations {

    /** A URI or an absolute path stands as it is; any other is relative to the folder. */
    static Path resolve(String text, Path folder) {
        try {
            if (text ==~ /(?s)[a-zA-Z][a-zA-Z0-9+.-]*:\/\/.*/ || text.startsWith('/'))
                return FileHelper.asPath(text)
            text.startsWith('~/') ? Path.of(System.getProperty('user.home'), text.drop(2)) : folder.resolve(text)
        }
        catch (InvalidPathException ignored) {
            Problems.stopOn(["'${text}' cannot be a path here. If it has letters outside ASCII, set LC_ALL=C.UTF-8 and run again."])
        }
        catch (Exception problem) {
            Problems.stopOn(["'${text}' cannot be reached (${problem.message}). Correct it, or copy the file here."])
        }
    }

    static boolean isLocal(Path path) {
        path.fileSystem == FileSystems.default
    }

    static boolean isBelow(Path path, Path folder) {
        "${path.normalize().toUriString()}/".startsWith("${folder.normalize().toUriString()}/")
    }

    /** The same for two paths to one file. */
    static String identity(Path path) {
        (isLocal(path) && Files.exists(path) ? path.toRealPath() : path).toUriString()
    }

    /** Why this cannot be staged, as the end of a sentence, or null. */
    static String problemWith(Path path) {
        if (!Files.exists(path))
            return "does not exist. Correct the path, which was read as ${path.toUriString()}"
        isLocal(path) && !Files.isReadable(path) ? 'cannot be read. Change its permissions.' : unsafe(path)
    }

    /** See `Seen` in pyutils/plan/places.py. */
    static Map describe(Path path, boolean withFiles = true) {
        def (exists, folder) = [Files.exists(path), Files.isDirectory(path)]
        def files = folder && withFiles && Files.isReadable(path) ? path.listFiles().findAll { Files.isRegularFile(it) }.sort() : []
        [uri: path.toUriString(), name: path.name, exists: exists, folder: folder, problem: problemWith(path), files: files.collect { describe(it) }] +
            (exists && !folder ? [size: Files.size(path), changed: changed(path)] : [size: null, changed: null])
    }

    /** On disk this is the time of the last write, which no program can set back. */
    private static String changed(Path path) {
        isLocal(path) ? Files.getAttribute(path, 'unix:ctime') : Files.getLastModifiedTime(path)
    }

    /** The files below a folder that match a glob, by their paths from it. Hidden ones are left out. */
    static Map<String, Path> list(Path folder, String glob) {
        def found = new TreeMap<String, Path>()
        if (Files.isDirectory(folder))
            FileHelper.visitFiles([type: 'file', followLinks: true], folder.normalize(), glob) { found[folder.normalize().relativize(it).toString()] = it }
        found.findAll { name, _ -> !(name =~ /(^|\/)\./) }
    }

    /** Nextflow writes paths into shell scripts and does not escape these, and a container cannot mount some more. */
    static String unsafe(Path path) {
        def real = isLocal(path) && Files.exists(path) ? path.toRealPath() : path
        def found = "${path}${real}".find(/[$`*?\[\]{}\\\p{Cntrl}]/)
        if (found)
            return "has the character '${found}' in its path, which a shell would interpret. Rename it."
        def engine = nextflow.Global.session.workflowMetadata.containerEngine
        found = engine && isLocal(path) ? (Files.isDirectory(real) ? real : real.parent).toString().find(engine in ['docker', 'podman'] ? /:/ : /[:,]/) : null
        found ? "is in a folder with '${found}' in its name, which ${engine} cannot mount. Rename the folder." : null
    }
}
