// "check_types.js TYPESCRIPT": for each line of input, the compiler checks its own declarations,
// and this prints the nanoseconds that it took. The line "cpu-prof" has V8's profiler sample that.
'use strict';
const inspector = require('inspector');
const readline = require('readline');

const folder = process.argv[2], ts = require(folder);
const INTERVAL_US = Math.round(1e6 / 199);

function check() {
	const program = ts.createProgram([`${folder}/lib/typescript.d.ts`],
					 { lib: ['lib.es2022.d.ts'], types: [] });
	if (ts.getPreEmitDiagnostics(program).length)
		throw new Error('the declarations have errors');
}

const session = new inspector.Session();
session.connect();
session.post('Profiler.enable');
session.post('Profiler.setSamplingInterval', { interval: INTERVAL_US });

readline.createInterface({ input: process.stdin }).on('line', line => {
	if (line === 'cpu-prof')
		session.post('Profiler.start');
	const start = process.hrtime.bigint();
	check();
	const ns = process.hrtime.bigint() - start;
	if (line === 'cpu-prof')
		session.post('Profiler.stop');
	console.log(String(ns));
});
console.log('ready');
