// node perfetto_engine.js FOLDER < REQUESTS > REPLIES
//
// Runs the trace processor of Perfetto's web interface, whose files lie in FOLDER, as a filter. It
// is built for a browser's worker, so it gets the little that it needs of one.
const fs = require('fs'), path = require('path'), vm = require('vm');

const read = name => fs.readFileSync(path.join(process.argv[2], name));

class XMLHttpRequest {
    open(method, name) {
        this.response = read(name);
    }
    send() {}
}

const worker = vm.createContext({
    XMLHttpRequest, Uint8Array, TextDecoder, performance,
    console: new console.Console(process.stderr),
    location: {href: ''},
    importScripts() {},
});

worker.self = worker;
vm.runInContext(read('engine_bundle.js').toString(), worker);

// The engine has started once nothing is left to wait for.
process.once('beforeExit', () => {
    const port = {postMessage: reply => process.stdout.write(reply)};

    worker.onmessage({data: port});
    port.onmessage({data: fs.readFileSync(0)});
});
