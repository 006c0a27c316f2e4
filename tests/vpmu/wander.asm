; A body for bare_guest.asm: `wander` loads, stores and branches at random, the same in every run.
; tests/system/test_vpmu_model.py follows it step by step, and gives the names in capitals.

; 2,048 small pages, of which the last 512 share frames with the first.
    xor ecx, ecx
map_window:
    mov eax, ecx
    xor edx, edx
    mov ebx, FRAME_COUNT
    div ebx
    shl edx, 12
    add edx, FRAMES + 3
    mov [TABLES + 8 * rcx], edx
    inc ecx
    cmp ecx, 2048
    jb map_window
%assign table 0
%rep 4
    mov qword [DIRECTORIES + 8 * ((WINDOW >> 21) + table)], TABLES + 0x1000 * table + 3
%assign table table + 1
%endrep
    mov r8d, 1 ; the random series
    jmp measure

    align 4096 ; so that no count depends on the length of what comes before
wander:
    mov r9, MULTIPLIER
    mov r10d, ROUNDS
.round:
    mov r11d, STEPS
.step:
    imul r8, r9
    inc r8
    mov rcx, r8 ; three bits choose how far it may go
    shr rcx, 61
    add ecx, ecx
    mov ebx, 512
    shl ebx, cl
    sub ebx, 8
    mov rax, r8
    shr rax, 32
    and ebx, eax
    add ebx, WINDOW
    bt r8, 60
    jc .write
    mov rax, [rbx]
    jmp .next
.write:
    bt r8, 59
    jc .change
    mov [rbx], rax
    jmp .next
.change:
    inc qword [rbx]
.next:
    dec r11d
    jnz .step

    mov eax, long_way
    call rax
    lea eax, [r10 + FRAME_COUNT] ; the first page moves to a new frame
    shl eax, 12
    add eax, FRAMES + 3
    mov [TABLES], rax
    invlpg [WINDOW]
    dec r10d
    jnz .round
    ret

long_way: ; more code than L1 holds
%rep 640
    jmp short $ + 64
    times 62 nop
%endrep
    ret

measure:
