import java.nio.file.FileSystemLoopException
import java.nio.file.FileSystems
import java.nio.file.FileVisitOption
import java.nio.file.FileVisitResult
import java.nio.file.FileVisitor
import java.nio.file.Files
import java.nio.file.InvalidPathException
import java.nio.file.Path
import nextflow.file.FileHelper

/** Paths as users write them, and what is there. A task sees only what is staged for it, so it cannot look for itself. */
class Locations {

    /** What a results folder has besides the files in its lists. */
    private static final UNLISTED = '(earlier/[0-9]{4}-|fetched/[^/]+/[0-9a-f]{16}[.]|check/(status|steps)[.]|pipeline_info/).*|features/[^/]+/[^/]+[.]parquet'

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
        !isReadable(path) ? 'cannot be read. Change its permissions.' : unsafe(path)
    }

    /** See `Seen` in pyutils/plan/places.py. */
    static Map describe(Path path, boolean withFiles = true) {
        def (exists, folder) = [Files.exists(path), Files.isDirectory(path)]
        def files = folder && withFiles && isReadable(path) ? path.listFiles().findAll { Files.isRegularFile(it) }.sort() : []
        [uri: path.toUriString(), name: path.name, exists: exists, folder: folder, problem: problemWith(path), files: files.collect { describe(it) }] +
            (exists && !folder ? [size: Files.size(path), changed: changed(path)] : [size: null, changed: null])
    }

    /** Only a disk is asked: Nextflow's S3 client would look for the access list of a folder, and throw. */
    private static boolean isReadable(Path path) {
        !isLocal(path) || Files.isReadable(path)
    }

    /** On disk this is the time of the last write, which no program can set back. */
    private static String changed(Path path) {
        isLocal(path) ? Files.getAttribute(path, 'unix:ctime') : Files.getLastModifiedTime(path)
    }

    /** The files below a folder that match a glob, by their paths from it. Hidden ones and the `work` folder are left out. */
    static Map<String, Path> list(Path folder, String glob, Path work) {
        def (top, files, matcher) = [folder.normalize(), new TreeMap<String, Path>(), FileSystems.default.getPathMatcher("glob:${glob}")]
        def isPassedOver = { Path path -> path != top && path.name.startsWith('.') }
        def visitor = [
            preVisitDirectory: { Path below, _ -> isPassedOver(below) || (below != top && identity(below) - ~/\/$/ == identity(work)) ? FileVisitResult.SKIP_SUBTREE : FileVisitResult.CONTINUE },
            postVisitDirectory: { _, IOException problem -> if (problem) throw problem; FileVisitResult.CONTINUE },
            visitFileFailed: { _, IOException problem -> if (problem !instanceof FileSystemLoopException) throw problem; FileVisitResult.CONTINUE },
            visitFile: { Path file, attributes ->
                def name = top.relativize(file).toString()
                if (attributes.isRegularFile() && !isPassedOver(file) && matcher.matches(Path.of(name)))
                    files[name] = file
                FileVisitResult.CONTINUE
            },
        ]
        if (Files.isDirectory(folder))
            Files.walkFileTree(top, [FileVisitOption.FOLLOW_LINKS] as Set, glob.contains('**') ? Integer.MAX_VALUE : glob.count('/') + 1, visitor as FileVisitor)
        files
    }

    /** The listed files but for what histosignal wrote, into `outdir` or into any results folder among them. */
    static List<Path> withoutResults(Path folder, Map<String, Path> files, Path outdir) {
        def top = folder.normalize()
        def roots = files.keySet().findAll { it ==~ /(.*\/)?pipeline_info\/versions\.json/ }.collect { it - ~/pipeline_info\/versions\.json$/ }
        def (inside, outside) = [outdir, top].collect { (identity(it.normalize()) - ~/\/$/) + '/' }
        def kept = new TreeMap<String, Path>(files)
        (inside.startsWith(outside) ? roots + inside.drop(outside.size()) : roots).toSet().each { String root ->
            def lists = top.resolve("${root}pipeline_info/written")
            def written = Files.isDirectory(lists) ? lists.listFiles().findAll { it.name.endsWith('.json') }.collectMany { Staging.read(it).keySet() }.toSet() : null
            // A finished run that left no list began in an empty folder.
            def isWhole = written == null && root in roots
            kept.keySet().removeIf { it.startsWith(root) && (isWhole || it.drop(root.size()) in written || it.drop(root.size()) ==~ UNLISTED) }
        }
        kept.values().toList()
    }

    /** Nextflow writes paths into shell scripts and does not escape these, and a container cannot mount some more. */
    static String unsafe(Path path) {
        def real = isLocal(path) && Files.exists(path) ? path.toRealPath() : path
        def character = "${path}${real}".find(/[$`*?\[\]{}\\\p{Cntrl}]/)
        if (character)
            return "has the character '${character}' in its path, which a shell would interpret. Rename it."
        def engine = nextflow.Global.session.workflowMetadata.containerEngine
        character = engine && isLocal(path) ? (Files.isDirectory(real) ? real : real.parent).toString().find(engine in ['docker', 'podman'] ? /:/ : /[:,]/) : null
        character ? "is in a folder with '${character}' in its name, which ${engine} cannot mount. Rename the folder." : null
    }
}
