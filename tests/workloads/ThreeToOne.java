/** Two callers share one method's work, 3:1. The argument is the number of rounds. */
public class ThreeToOne {
    static int state = 1;

    static int work(int turns) {
        int x = state;
        for (int i = 0; i < turns; i++)
            x = (x * 1103515245 + 12345) ^ (x >>> 7);
        return state = x & 0xffffff;
    }

    static int thrice() { return work(300000) + 1; }
    static int once() { return work(100000) + 2; }

    public static void main(String[] arguments) {
        int sum = 0;
        for (int i = Integer.parseInt(arguments[0]); i > 0; i--)
            sum ^= thrice() ^ once();
        System.out.println(sum);
    }
}
