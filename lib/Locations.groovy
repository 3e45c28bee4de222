import java.nio.file.FileSystems
import java.nio.file.Files
import java.nio.file.InvalidPathException
import java.nio.file.Path
import nextflow.file.FileHelper

/** Paths as users write them. */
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

    /** Why this cannot be staged, as the end of a sentence, or null. */
    static String problemWith(Path path) {
        if (!Files.exists(path))
            return "does not exist. Correct the path, which was read as ${path.toUriString()}"
        isLocal(path) && !Files.isReadable(path) ? 'cannot be read. Change its permissions.' : unsafe(path)
    }

    static String problemWithFile(Path path) {
        Files.isDirectory(path) ? 'is a folder. Give a file.' : problemWith(path)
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
