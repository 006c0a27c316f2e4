// Garbage, timers and the thread pool, for as long as the clock says.
const fs = require('fs');
const zlib = require('zlib');

let rounds = 0, kept = [];
const end = Date.now() + 100;
const timer = setInterval(() => {
  for (let i = 0; i < 5000; i++) kept.push({text: String(Math.random())});
  kept = kept.slice(-20000);
  fs.readFile(__filename, (error, data) => zlib.gzip(data, () => rounds++));
  if (Date.now() < end) return;
  clearInterval(timer);
  console.log(rounds, kept[0].text, performance.now());
}, 3);
