# Completion of thprofctl for bash. The options come from the command's --help.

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

# A live id for record, stack and top, and otherwise one from the profile that is being viewed.
_thprofctl_ids()
{
	local ids

	prefix=${current%"${current##*,}"}
	current=${current##*,}
	if [[ $command == record || $command == stack || $command == top ]]; then
		ids=(/proc/[0-9]*)
		[[ $1 == tid ]] && ids=(/proc/[0-9]*/task/[0-9]*)
		_thprofctl_words "${ids[@]##*/}"
	elif [[ -f $input ]]; then
		_thprofctl_offer < <("$program" threads --json -i "$input" 2>/dev/null |
			sed -n "s/.*[{ ]\"$1\": \([1-9][0-9]*\),.*/\1/p" | sort -u)
	fi
}

# Fails if the option takes no value.
_thprofctl_value()
{
	case $1 in
	-i | --input | -o | --output | --socket) _thprofctl_files ;;
	--credentials | --ca-file | --config) _thprofctl_files ;;
	--cgroup | --state-dir) _thprofctl_files -d ;;
	--pid | --tid) _thprofctl_ids "${1#--}" ;;
	--by) _thprofctl_words thread name pool process ;;
	--since | --until | --before-since | --before-until) _thprofctl_words 1m 10m 1h today yesterday ;;
	--api) _thprofctl_words auto push ingest ;;
	--unit) _thprofctl_words samples ns ;;
	--state) _thprofctl_words running runnable blocked unknown ;;
	--sort)
		if [[ $command == top ]]; then
			_thprofctl_words cpu runqueue switches blocked minute function name process tid pid
			return 0
		fi
		_thprofctl_words self total
		[[ $command == report ]] && _thprofctl_words calls
		;;
	--scale) _thprofctl_words duration total none ;;
	--unit-name)
		_thprofctl_offer < <(systemctl list-units --type=service --plain --no-legend \
			2>/dev/null | cut -d' ' -f1)
		;;
	*)
		"$program" "$command" --help 2>/dev/null |
			grep -qE -- "^ +(-., )?$1(, --[a-z-]+)? [A-Z]"
		return
		;;
	esac
	return 0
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

	if [[ $previous == -* ]] && _thprofctl_value "$previous"; then
		:
	elif [[ -z $command && $current == -* ]]; then
		_thprofctl_words --help --version --socket
	elif [[ -z $command ]]; then
		_thprofctl_offer < <("$program" --help |
			sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
	elif [[ $command == diff && $current != -* ]]; then
		_thprofctl_files
	else
		_thprofctl_offer < <(echo --help; "$program" "$command" --help 2>/dev/null |
			sed -nE 's/^ {2,6}(-., )?(--[a-z][a-z-]*).*/\2/p')
	fi
	return 0
}

complete -F _thprofctl thprofctl
