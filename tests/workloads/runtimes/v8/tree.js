// A known call tree: "tree.js MODE [MS]" runs the mode for so much CPU time, or until it is killed.
// A function named x_y is called only by x, and each mode only by main.
'use strict';
const fs = require('fs');
const vm = require('vm');
const { Worker, isMainThread, workerData } = require('worker_threads');

let sink = 0;

function spin(rounds) {
	let value = sink;
	for (let i = 0; i < rounds; i++)
		value = (Math.imul(value, 31) + (value >>> 7)) | 0;
	sink = value & 0xffff;
}

// 60%, 30% and 10%.
function shares_most() { spin(60000); }
function shares_some() { spin(30000); }
function shares_least() { spin(10000); }
function shares() {
	shares_most();
	shares_some();
	shares_least();
}

// Little but prologues, epilogues and builtins, with too many arguments and too few.
function calls_a_leaf(value) { return value + 1; }
function calls_a(value, unused) { return calls_a_leaf(value) + calls_a_leaf(value, unused, 3); }
function calls_b_leaf(value) { return value ^ 5; }
function calls_b(value) { return calls_b_leaf(value) + 1; }
function calls_made(value) { this.value = value; }
function calls_each(value) { sink ^= value; }
function* calls_yields() { yield 1; }
const FEW = [1, 2, 3];
function calls() {
	for (let i = 0; i < 2000; i++) {
		sink = (calls_a(i) + calls_b(i) + new calls_made(i).value) & 0xffff;
		FEW.forEach(calls_each);
		sink += calls_yields().next().value;
	}
}

const SCRIPT = new vm.Script('throughNative()', { filename: 'inner.js' });
globalThis.throughNative = function native_back() { spin(100000); };
function native() { SCRIPT.runInThisContext(); }

let library;
function addon_back() { spin(100000); }
function addon() {
	library ??= require(process.env.ADDON);
	library.callBack(addon_back);
}

const TEXT = 'ab'.repeat(100);
function regexp_matches() { return /^(?:a|b)*?b(c|d)/.test(TEXT); }
function regexp() {
	for (let i = 0; i < 500; i++)
		sink += regexp_matches();
}

// (func $count (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
// (func (export "run") (param i32) (call $count (local.get 0)))
const MODULE = Buffer.from('0061736d0100000001050160017f0003030200000707010372756e00010a17020e00' +
			   '0340200041016b22000d000b0b0600200010000b', 'hex');
let instance;
function wasm() {
	instance ??= new WebAssembly.Instance(new WebAssembly.Module(MODULE));
	instance.exports.run(300000);
}

// New functions, each collected soon after it has run, whose names say which way they were called.
let serial = 0, kept = [];
function garbage_even(made) { made(); }
function garbage_odd(made) { made(); }
function garbage() {
	const name = ++serial % 2 ? 'garbage_odd_made' : 'garbage_even_made';
	const made = vm.runInThisContext(`(function ${name}() { // ${serial}
		return Array.from({ length: 2000 }, Object);
	})`, { filename: `${name}.js` });
	(serial % 2 ? garbage_odd : garbage_even)(made);
	kept[serial % 50] = { made };
	if (serial % 20 === 0)
		globalThis.gc?.();
}

// Each kind of name, one calling the next, to a wait that ends with a line of input.
const shop = { orders: {} };
shop.orders.inferred = function () { [1].forEach(() => crowded()); };
const crowded = vm.runInThisContext(`last => function crowded() {
	let ${Array.from({ length: 100 }, (_, i) => `v${i}`)};
	last(() => [${Array.from({ length: 100 }, (_, i) => `v${i}`)}]);
}`, { filename: ['/some/long/folder', 'joined.js'].join('/') + ''.padEnd(sink) })(sliced);
function sliced() {
	vm.runInThisContext('(function evaluated(next) { next(); })',
			    { filename: 'padding:/a/path/that/is/sliced.js:padding'.slice(8, -8) })(größe_𝒳);
}
function größe_𝒳() {
	fs.writeSync(1, 'ready\n');
	fs.readSync(0, Buffer.alloc(1));
}
class Order {
	constructor() { this.total; }
	get total() { return Order.run(); }
	static run() { return shop.orders.inferred(); }
}
function names() { new Order(); }

function deep(depth = 600) { return depth ? deep(depth - 1) + 1 : spin(1e6); }

function worker() {
	new Worker(__filename, { workerData: ['shares', process.argv[3]] });
}

const MODES = { shares, calls, native, addon, regexp, wasm, garbage, names, deep };

function main(mode, ms) {
	const start = process.cpuUsage();
	do {
		for (let i = 0; i < 10; i++)
			MODES[mode]();
	} while (!(process.cpuUsage(start).user >= ms * 1000));
}

// Has shares() compiled now, with its callees inlined.
if (process.execArgv.includes('--allow-natives-syntax')) {
	[shares, shares_most, shares_some, shares_least, spin].forEach(
		new Function('f', '%PrepareFunctionForOptimization(f)'));
	shares();
	shares();
	new Function('f', '%OptimizeFunctionOnNextCall(f)')(shares);
}

if (!isMainThread)
	main(...workerData);
else if (process.argv[2] === 'worker')
	worker();
else
	for (const mode of process.argv[2].split(','))
		main(mode, process.argv[3]);
