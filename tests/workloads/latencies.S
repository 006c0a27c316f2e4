/*
 * For n from 1 to 100, request() runs 2n + 9 instructions, and for n = 37 2,003 more for detour().
 * Then come a tail call, and a recursion 4 deep.
 */
        .macro  function name
        .type   \name, @function
\name:
        .endm

        .macro  end name
        .size   \name, . - \name
        .endm

        .globl  _start
        function _start
        mov     $1, %ebx
1:      call    request
        inc     %ebx
        cmp     $100, %ebx
        jbe     1b
        mov     $10, %ecx
        call    forward
        mov     $4, %ebx
        call    descend
        mov     $231, %eax              /* exit_group */
        xor     %edi, %edi
        syscall
        end     _start

        function request
        mov     %ebx, %ecx
        call    spin
        cmp     $37, %ebx
        jne     1f
        call    detour
1:      nop
        nop
        ret
        end     request

        function spin
        nop
1:      dec     %ecx
        jnz     1b
        ret
        end     spin

        function detour
        mov     $1000, %ecx
1:      dec     %ecx
        jnz     1b
        ret
        end     detour

        function forward
        jmp     spin
        end     forward

        function descend
        dec     %ebx
        jz      1f
        call    descend
1:      ret
        end     descend

        .section .note.GNU-stack, "", @progbits
