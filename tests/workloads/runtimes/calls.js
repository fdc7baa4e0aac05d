// JavaScript that calls native code, which calls JavaScript again.
const vm = require('vm');

function spin(rounds) {
	let sum = 0;
	for (let i = 0; i < rounds; i++)
		sum += Math.sqrt(i);
	return sum;
}

function calledBack() {
	return spin(300000);
}

const script = new vm.Script('calledBack()');

function throughNative() {
	return script.runInThisContext();
}

function outer() {
	const start = process.cpuUsage();
	while (process.cpuUsage(start).user < 400000)
		throughNative();
}

globalThis.calledBack = calledBack;
outer();
