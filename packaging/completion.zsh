#compdef backstall

local -a help output only with program top part
help=('(- *)'{-h,--help}'[print the options]')
output=({-o+,--output=}'[write to this file]:file:_files')
only=('--only=[only these fixes, even where they may not help]:fixes:_sequence compadd - @fix_names@')
with=('--with=[fixes to add to the usual ones]:fixes:_sequence compadd - @fix_names@')
top=('--top=[rows in each table]:rows:')
part=('(--last)--from=[only from this long after the start]:seconds:' '--to=[only up to this long after the start]:seconds:'
  '(--from)--last=[only this much of the end]:seconds:' '--range=[only the ranges of this name]:name:')
program=('(-)1:program:_command_names -e' '*::arguments:_normal')

if ((CURRENT == 2)); then
  local -a commands=(
    'run:record a program and its children, then print the findings'
    'fix:run a program with the fixes'
    'report:report on recordings, FPGA profiles or darktable logs'
    'watch:show the last seconds of a program that is being recorded'
    'diff:show what changed between two recordings'
    'compare:run a program plain and fixed in turn'
    "doctor:measure this machine's drivers"
    '--version:print the version'
    '--help:print the commands')
  _describe command commands
  return
fi

shift words
((CURRENT--))
case $words[1] in
  run) _arguments -S $help $output $with $top $program \
    '--fix=-[apply the usual fixes too, or only these]::fixes:_sequence compadd - @fix_names@' \
    '--delay=[keep no calls from the first seconds]:seconds:' \
    '--duration=[stop recording after this long]:seconds:' \
    '(--keep-last)--max-size=[stop recording at this size]:size:' \
    '(--max-size)--keep-last=[keep only the newest calls, in this much space]:size:' \
    "--channels[count the channels' items and blocked time on Intel's FPGA emulator]" ;;
  fix) _arguments -S $help $only $with $program ;;
  report) _arguments -S $help $output $part $top '*:file:_files' \
    '*--budget=[exit with 3 unless a total keeps to this]:total:(@budget_totals@)' \
    "--format=[the output's format]:format:(text json html perfetto)" \
    '--fail-on=[exit with 3 on these findings]:findings:_sequence compadd - any @finding_ids@' ;;
  watch) _arguments -S $help $top '--last=[how far to look back]:seconds:' '--once[show one screen]' '1:file:_files' ;;
  diff) _arguments -S $help $output $part $top "--format=[the output's format]:format:(text json)" \
    '--fail-on-worse[exit with 3 if the new run is worse]' '1:old:_files' '2:new:_files' ;;
  compare) _arguments -S $help $only $with $program {-n+,--runs=}'[runs of each kind]:runs:' \
    '*--same=[a file that the program writes, to compare too]:file:_files' \
    "--format=[the output's format]:format:(text json)" ;;
  doctor) _arguments $help "--format=[the output's format]:format:(text json)" ;;
esac
