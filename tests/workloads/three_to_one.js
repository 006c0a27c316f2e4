// Two callers share one function's work, 3:1. The argument is the number of rounds.
let state = 1;

function work(turns) {
    let x = state;
    for (let i = 0; i < turns; i++)
        x = (Math.imul(x, 1103515245) + 12345) ^ (x >>> 7);
    return state = x & 0xffffff;
}

function thrice() { return work(300000) + 1; }
function once() { return work(100000) + 2; }

function main(rounds) {
    let sum = 0;
    for (let i = 0; i < rounds; i++)
        sum ^= thrice() ^ once();
    console.log(sum);
}

main(Number(process.argv[2]));
