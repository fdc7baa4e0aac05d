/* Names as people see them, in a terminal or a picture. */
#pragma once

#include "lib/base/base.h"

/* A copy, to be freed, that is one line of characters that both a terminal and XML take. */
char *label_printable(const char *name);

/* How many columns printable text takes. */
size_t label_width(const char *text);

/* How many bytes of printable text fit into `width` columns. */
size_t label_length_within(const char *text, size_t width);

/* A printable copy, to be freed, of at most `width` columns. If it was cut, it ends in "..". */
char *label_fit(const char *name, size_t width);

/* The same, cut in the middle. The end of a title, a unit or a path says the most. */
char *label_fit_ends(const char *name, size_t width);

/*
 * Each label is its text, cut to `width` columns. Where different texts have got the same label,
 * it frees those labels and puts in others, which show the part in which the texts differ.
 */
void labels_tell_apart(char **labels, const char *const *texts, size_t count, size_t width);

/* Writes printable text with XML's special characters as entities. */
void label_put_xml(FILE *out, const char *text);
