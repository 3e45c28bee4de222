import java.nio.file.Files
import java.nio.file.Path
import nextflow.file.FileHelper
import nextflow.file.FilePatternSplitter

/** --input and --expression as many files. A task cannot look into a folder, so it is given a list of their paths. */
class Listing {

    static final FILE = 'files.json'
    private static final TABLE = /(?i).*\.(tsv|txt|csv)(\.gz)?/
    private static final ONE_OF_MANY = /(?i).*\.(svs|tiff?|ndpi|mrxs|scn|vms|vmu|bif|czi|dcm|jpe?g|png|h5|hdf5|pth?|npy)/

    /** Why this is neither a table, a folder nor a glob, as the end of a sentence, or null. */
    static String problemWith(String text, Path launchDir) {
        if (isGlob(text, launchDir))
            return matches(text, launchDir) ? null : 'matches no file. Correct it; ** reaches into subfolders.'
        def path = Locations.resolve(text, launchDir)
        Locations.problemWith(path) ?: (text ==~ ONE_OF_MANY && !Files.isDirectory(path)
            ? "is one file, as when the shell has expanded a glob. Put the glob in quotes, or give the folder." : null)
    }

    /** The table itself, or the list of the files that the parameter stands for. */
    static Path orTable(String parameter, String text, workflow) {
        def files = matches(text, workflow.launchDir)
        if (files == null && parameter == 'expression')
            files = samplesOf(Locations.resolve(text, workflow.launchDir))
        if (files == null)
            return Locations.resolve(text, workflow.launchDir)
        if (parameter == 'expression') {
            files = files.findAll { it.name ==~ TABLE }
            Problems.stopOn(files ? files.findResults { file -> Locations.problemWithFile(file)?.with { "--expression: '${file.name}' ${it}" } }.take(20)
                : ["--expression: '${text}' holds no .tsv file. Give the folder of the GDC's STAR-Counts files, or one matrix."])
        }
        Staging.json(workflow.workDir, FILE, files*.toUriString().sort())
    }

    /** The files to stage for what `orTable` made of --expression. */
    static List<Path> samples(Path expression) {
        expression?.name == FILE ? Staging.read(expression).collect { FileHelper.asPath(it as String) } : []
    }

    /** For a GDC sample sheet, itself and the files of counts below it; for one such file, itself; else null. */
    private static List<Path> samplesOf(Path table) {
        if (table.name =~ /(?i)gdc_sample_sheet/)
            return [table] + below(table.parent, '**').findAll { it.name =~ /star_gene_counts/ }
        table.name =~ /(?i)star_(gene_)?counts/ && isOneSample(table) ? [table] : null
    }

    /** Xena's matrices have star_counts in their names too. */
    private static boolean isOneSample(Path table) {
        table.name ==~ TABLE && table.withInputStream { stream ->
            new String((table.extension == 'gz' ? new java.util.zip.GZIPInputStream(stream) : stream).readNBytes(300), 'UTF-8').contains('tpm_unstranded')
        }
    }

    private static boolean isGlob(String text, Path launchDir) {
        !(text ==~ /(?i)(https?|ftp):.*/) && FilePatternSplitter.glob().parse(text).isPattern() && !Locations.resolve(text, launchDir).exists()
    }

    /** Null for a single file. */
    private static List<Path> matches(String text, Path launchDir) {
        if (!isGlob(text, launchDir))
            return Locations.resolve(text, launchDir).with { Files.isDirectory(it) ? below(it, '**') : null }
        int cut = text.lastIndexOf('/', text.findIndexOf { it in ['*', '?', '[', '{'] }) + 1
        def folder = Locations.resolve(text.take(cut) ?: '.', launchDir)
        Files.isDirectory(folder) ? below(folder, text.drop(cut)) : []
    }

    private static List<Path> below(Path folder, String pattern) {
        def found = []
        FileHelper.visitFiles([type: 'file', followLinks: true, hidden: false], folder.normalize(), pattern) { Path file -> found << file }
        found.findAll { file -> !folder.normalize().relativize(file).any { it.toString().startsWith('.') } }
    }
}
