import java.nio.file.Files
import java.nio.file.Path
import nextflow.file.FileHelper

/** Paths as users write them. */
class Locations {

    /** A URI or an absolute path stands as it is; any other is relative to the folder. */
    static Path resolve(String text, Path folder) {
        if (text ==~ /(?s)[a-zA-Z][a-zA-Z0-9+.-]*:\/\/.*/ || text.startsWith('/'))
            return FileHelper.asPath(text)
        text.startsWith('~/') ? Path.of(System.getProperty('user.home'), text.drop(2)) : folder.resolve(text)
    }

    /** Why this cannot be staged, as the end of a sentence, or null. */
    static String problemWith(Path path) {
        if (!Files.exists(path))
            return "does not exist. Correct the path, which was read as ${path.toUriString()}"
        if (!Files.isReadable(path))
            return 'cannot be read. Change its permissions.'
        // Nextflow writes the paths of inputs into shell scripts and does not escape these.
        def local = path.fileSystem == java.nio.file.FileSystems.default
        def unsafe = "${path}${local ? path.toRealPath() : ''}".find(/[$`*?\[\]{}\\\p{Cntrl}]/)
        unsafe ? "has the character '${unsafe}' in its path, which a shell would interpret. Rename it." : null
    }

    static String problemWithFile(Path path) {
        Files.isDirectory(path) ? 'is a folder. Give a file.' : problemWith(path)
    }
}
