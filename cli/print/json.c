#include "cli/print/json.h"

#include "lib/base/text.h"

static bool put_string(FILE *out, const char *text)
{
	bool valid = true;

	putc('"', out);
	while (*text) {
		u32 character;
		size_t length = text_decode(text, &character);
		bool invalid = character == TEXT_REPLACEMENT && length == 1;

		if (invalid || text_is_control(character))
			fprintf(out, "\\u%04x", character);
		else if (character == '"' || character == '\\')
			fprintf(out, "\\%c", character);
		else
			fwrite(text, 1, length, out);
		valid &= !invalid;
		text += length;
	}
	putc('"', out);
	return valid;
}

void json_put_string(FILE *out, const char *text)
{
	put_string(out, text);
}

void json_put_text(FILE *out, const char *key, const char *text)
{
	fprintf(out, "\"%s\": ", key);
	if (put_string(out, text))
		return;
	fprintf(out, ", \"%s_hex\": \"", key);
	for (; *text; text++)
		fprintf(out, "%02x", (u8)*text);
	putc('"', out);
}
