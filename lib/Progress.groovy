/** Counts the tasks of one kind as they end, for the terminal. */
class Progress {

    private int done = 0

    /** Such as "Scored 2 of 3: uni". */
    synchronized String next(String verb, int total, String what) {
        "${verb} ${++done} of ${total}: ${what.trim()}"
    }
}
