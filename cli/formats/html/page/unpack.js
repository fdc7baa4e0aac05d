// Undoes what packed.c and the varints of columns.c did.
import { byId } from './dom.js';

/** @param {string} base64 */
function decodeBase64(base64) {
	if ('fromBase64' in Uint8Array && Uint8Array.fromBase64 instanceof Function)
		return /** @type {Uint8Array<ArrayBuffer>} */ (Uint8Array.fromBase64(base64));

	const text = atob(base64);
	const bytes = new Uint8Array(text.length);

	for (let i = 0; i < text.length; i++)
		bytes[i] = text.charCodeAt(i);
	return bytes;
}

/**
 * The bytes of one of the page's data blocks.
 * @param {string} id
 */
export async function unpack(id) {
	const packed = decodeBase64(byId(id).textContent ?? '');
	const stream = new DecompressionStream('deflate');
	const writer = stream.writable.getWriter();

	// A failure also reaches the reader.
	writer.write(packed).then(() => writer.close()).catch(() => {});
	return new Uint8Array(await new Response(stream.readable).arrayBuffer());
}

export class ColumnReader {
	/** @param {Uint8Array} bytes */
	constructor(bytes) {
		this.bytes = bytes;
		this.at = 0;
	}

	/**
	 * Fills an array with the next numbers.
	 * @template {Uint8Array | Uint32Array | Float64Array} T
	 * @param {T} column
	 */
	fill(column) {
		const bytes = this.bytes;
		let at = this.at;

		for (let i = 0; i < column.length; i++) {
			let byte = bytes[at++];
			let value = byte & 127;

			// Shifts would stop at 32 bits.
			for (let scale = 128; byte > 127; scale *= 128) {
				byte = bytes[at++];
				value += (byte & 127) * scale;
			}
			column[i] = value;
		}
		this.at = at;
		return column;
	}
}
