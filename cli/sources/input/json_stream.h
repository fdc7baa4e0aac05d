/*
 * Steps through the outer levels of a JSON document and hands each inner value to jansson, so
 * that memory does not grow with the document.
 */
#pragma once

#include <jansson.h>

#include "cli/sources/input/text.h"

/* The most text that one inner value may have. */
#define JSON_MAX_VALUE (2 * MIB)

/* Skips white space; returns the next byte without taking it, 0 at the end, or -errno. */
int json_stream_peek(struct text_input *input, struct error *error);

/* Takes the next byte, which must be among `choices`; returns it or a negative errno. */
int json_stream_take(struct text_input *input, const char *choices, struct error *error);

/* Takes the next value, which the caller then owns; 0 or a negative errno. */
int json_stream_value(struct text_input *input, json_t **value, struct error *error);

/*
 * Takes a list between the two `brackets`, calling `take_item` at each of its items.
 * Returns 0 or a negative errno, which may be that of `take_item`.
 */
int json_stream_list(struct text_input *input, const char *brackets,
		     int (*take_item)(void *context), void *context, struct error *error);
