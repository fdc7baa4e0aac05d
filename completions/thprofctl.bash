# Completion of thprofctl for bash. "thprofctl --completions COMMAND" prints a line for each option:
#   name;letter;placeholder;kind of value;choices;* if it repeats;exclusive group;help
# A line without a name stands for the operands.

# Adds each line of stdin that begins with the word being completed.
_thprofctl_offer()
{
	local candidate

	while IFS= read -r candidate; do
		[[ $candidate == "$current"* ]] && COMPREPLY+=("$prefix$candidate")
	done
}

_thprofctl_words()
{
	_thprofctl_offer < <(printf '%s\n' "$@")
}

_thprofctl_files()
{
	compopt -o filenames 2>/dev/null
	_thprofctl_offer < <(compgen "${1:--f}" -- "$current")
}

# Takes a row's placeholder, kind and choices.
_thprofctl_value()
{
	local words

	if [[ $1 == *,* ]]; then
		prefix=${current%"${current##*,}"}
		current=${current##*,}
	fi
	case $2 in
	file) _thprofctl_files ;;
	directory) _thprofctl_files -d ;;
	time) _thprofctl_words 1m 10m 1h today yesterday ;;
	pid | tid)
		words=(/proc/[0-9]*)
		[[ $2 == tid ]] && words=(/proc/[0-9]*/task/[0-9]*)
		_thprofctl_words "${words[@]##*/}"
		;;
	recorded-*)
		[[ -f $input ]] || return
		_thprofctl_offer < <("$program" threads --json -i "$input" 2>/dev/null |
			sed -n "s/.*[{ ]\"${2#*-}\": \([1-9][0-9]*\),.*/\1/p" | sort -u)
		;;
	unit)
		_thprofctl_offer < <(systemctl list-units --type=service --plain --no-legend \
			2>/dev/null | cut -d' ' -f1)
		;;
	*)
		read -ra words <<<"$3"
		((${#words[@]})) && _thprofctl_words "${words[@]}"
		;;
	esac
}

_thprofctl_arguments()
{
	local name letter placeholder kind choices operands='' names=()

	while IFS=';' read -r name letter placeholder kind choices _; do
		if [[ -z $name ]]; then
			operands=$kind
		elif [[ $placeholder && ($previous == "--$name" || ($letter && $previous == "-$letter")) ]]; then
			_thprofctl_value "$placeholder" "$kind" "$choices"
			return
		else
			names+=("--$name")
		fi
	done < <("$program" --completions "$command" 2>/dev/null)
	if [[ $operands == file && $current != -* ]]; then
		_thprofctl_files
	elif ((${#names[@]})); then
		_thprofctl_words "${names[@]}"
	fi
}

_thprofctl()
{
	local program=$1 current=$2 previous=$3 prefix='' command='' input=thprof.data i

	COMPREPLY=()
	# bash makes three words of --by=pool.
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $current == = ]] && current=
	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--socket | -i | --input)
			local option=${COMP_WORDS[i++]}
			[[ ${COMP_WORDS[i]} == = ]] && ((i++))
			[[ $option == --socket ]] || input=${COMP_WORDS[i]}
			;;
		--)
			if ((i + 1 == COMP_CWORD)); then
				_thprofctl_files -c
			else
				_thprofctl_files
			fi
			return 0
			;;
		-*) ;;
		*) command=${command:-${COMP_WORDS[i]}} ;;
		esac
	done

	if [[ $command ]]; then
		_thprofctl_arguments
	elif [[ $previous == --socket ]]; then
		_thprofctl_files
	elif [[ $current == -* ]]; then
		_thprofctl_words --help --version --socket
	else
		_thprofctl_offer < <("$program" --help |
			sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
	fi
	return 0
}

complete -F _thprofctl thprofctl
